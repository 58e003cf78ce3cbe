#include "daemon/status_port.h"

#include "base/log.h"
#include "observe/status_json.h"

namespace cuzk {
namespace {

constexpr std::string_view kPage =
#include "observe/status_page.inc"
    ;

// This port has one thread, so it waits only briefly for the history's disk: /healthz comes next.
HttpReply read_history(History& history, std::string_view query) {
  const auto promise = std::make_shared<std::promise<Outcome<std::string>>>();
  auto future = promise->get_future();
  history.read(query,
               [promise](Outcome<std::string> json) { promise->set_value(std::move(json)); });
  if (future.wait_for(std::chrono::milliseconds(900)) != std::future_status::ready) {
    return {503, "text/plain", "the history is slow to answer; try `cuzk-bench history`\n"};
  }
  Outcome<std::string> json = future.get();
  if (json.error() == nullptr) return {200, "application/json", std::move(json.value())};
  const ErrorCode code = json.error()->code();
  const unsigned status = code == ErrorCode::kInvalidInput ? 400
                          : code == ErrorCode::kNotFound   ? 404
                                                           : 503;
  return {status, "text/plain", concat(json.error()->what(), '\n')};
}

HttpReply route(DaemonState& state, std::string_view path, std::string_view query) {
  if (path == "/") return {200, "text/html; charset=utf-8", std::string(kPage)};
  if (path.starts_with("/status")) return {200, "application/json", status_json(state)};
  if (path == "/metrics") return {200, "text/plain; version=0.0.4", state.metrics_text()};
  if (path == "/history") return read_history(state.history_so_far(), query);
  if (path != "/healthz")
    return {404, "text/plain", "try /, /status, /history, /metrics or /healthz\n"};
  const auto why = state.why_unready();
  return {why ? 503U : 200U, "text/plain", concat(why.value_or("ok"), '\n')};
}

}  // namespace

StatusPort::StatusPort(Address address, AllowList allowed, DaemonState& state)
    : address_(std::move(address)), allowed_(std::move(allowed)), state_(state) {
  if (try_to_listen(/*is_first_try=*/true)) return;
  retries_ = std::jthread([this](const std::stop_token& stop) {
    while (sleep_for(std::chrono::seconds(1), stop) && !try_to_listen(/*is_first_try=*/false)) {
    }
  });
}

bool StatusPort::try_to_listen(bool is_first_try) try {
  Sockets sockets = Sockets::bind(address_);
  const std::string where = sockets.address.text();
  const bool is_open = !sockets.is_local && allowed_.admits_everyone();
  server_.emplace(
      std::move(sockets), allowed_,
      [this](std::string_view path, std::string_view query) { return route(state_, path, query); });
  log_at(LogLevel::kInfo, "status page on ", where);
  if (is_open) {
    log_at(LogLevel::kWarn, "anyone who can reach ", where,
           " can read the status; set daemon.allow");
  }
  return true;
} catch (const std::exception& error) {
  if (is_first_try)
    log_at(LogLevel::kError, "daemon.status_listen: ", error.what(), "; trying again every second");
  return false;
}

}  // namespace cuzk
