#include "daemon/status_port.h"

#include <absl/strings/ascii.h>

#include <algorithm>

#include "base/log.h"
#include "base/quote.h"
#include "net/url.h"
#include "observe/status_json.h"

namespace cuzk {
namespace {

constexpr std::string_view kPage =
#include "observe/status_page.inc"
    ;

using Answer = std::function<void(HttpReply)>;

HttpReply reply_of_history(Outcome<std::string> json) {
  if (json.error() == nullptr) return {200, "application/json", std::move(json.value())};
  const ErrorCode code = json.error()->code();
  const unsigned status = code == ErrorCode::kInvalidInput ? 400
                          : code == ErrorCode::kNotFound   ? 404
                                                           : 503;
  return {status, "text/plain", concat(json.error()->what(), '\n')};
}

// `target` is a path, which a query may follow.
void look_up(Observer& observer, std::string_view target, const Answer& answer) {
  const std::string_view path = target.substr(0, target.find('?'));
  if (path.starts_with("/status"))
    return answer({200, "application/json", status_json(observer.snapshot())});
  if (path == "/metrics")
    return answer({200, "text/plain; version=0.0.4", observer.metrics_text()});
  if (path != "/history") {
    return answer({404, "text/plain", "try /, /status, /history, /metrics or /healthz\n"});
  }
  observer.read_history(
      target.substr(std::min(path.size() + 1, target.size())),
      [answer](Outcome<std::string> json) { answer(reply_of_history(std::move(json))); });
}

Answer answer_to(const std::shared_ptr<HttpExchange>& call,
                 const std::vector<std::string>& origins) {
  std::map<std::string, std::string> fields = {{"Cache-Control", "no-store"},
                                               {"X-Content-Type-Options", "nosniff"}};
  for (const std::string& origin : origins) {
    if (origin == "*" || origin == call->head().origin)
      fields["Access-Control-Allow-Origin"] = origin;
  }
  return [call, fields](HttpReply reply) {
    reply.fields = fields;
    call->answer(std::move(reply));
  };
}

// A web page can point a name of its own at loopback, and the browser then takes this port for that
// page's origin. The name is still in the request's Host field.
bool is_strangers_name(const std::string& host, const std::vector<std::string>& origins) {
  const auto name_in = [](const std::string& field) {
    return absl::AsciiStrToLower(field.substr(0, field.find(':')));
  };
  const std::string name = name_in(host);
  const bool is_address =
      name.starts_with('[') || name.find_first_not_of("0123456789.") == std::string::npos;
  return !is_address && name != "localhost" &&
         std::ranges::none_of(origins, [&](const std::string& origin) {
           return origin == "*" || name_in(origin.substr(origin.rfind('/') + 1)) == name;
         });
}

}  // namespace

StatusPort::StatusPort(Address address, AllowList allowed, std::vector<std::string> origins,
                       const Readiness& readiness, Observer& observer)
    : address_(std::move(address)),
      allowed_(std::move(allowed)),
      origins_(std::move(origins)),
      readiness_(readiness),
      observer_(observer) {
  if (try_to_listen(/*is_first_try=*/true)) return;
  retries_ = std::jthread([this](const std::stop_token& stop) {
    while (sleep_for(std::chrono::seconds(1), stop) && !try_to_listen(/*is_first_try=*/false)) {
    }
  });
}

bool StatusPort::try_to_listen(bool is_first_try) try {
  Sockets sockets = Sockets::bind(address_);
  address_ = sockets.address;
  const std::string where = address_.text();
  const bool is_open = !sockets.is_local && allowed_.admits_everyone();
  server_.emplace(loop_, std::move(sockets), allowed_, [this](const auto& call) { serve(call); });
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

void StatusPort::serve(const std::shared_ptr<HttpExchange>& call) {
  const HttpRequestHead& head = call->head();
  const Answer answer = answer_to(call, origins_);
  if (head.method != "GET" && head.method != "HEAD") {
    return answer({405, "text/plain", "only GET is served\n"});
  }
  const std::string path = head.target.substr(0, head.target.find('?'));
  if (path == "/") return answer({200, "text/html; charset=utf-8", std::string(kPage)});
  if (path == "/healthz") {
    const auto why = readiness_.why_unready();
    return answer({why ? 503U : 200U, "text/plain", concat(why.value_or("ok"), '\n')});
  }
  if (path != "/metrics" && Url{.host = address_.host}.is_loopback() &&
      is_strangers_name(head.host, origins_)) {
    return answer({403, "text/plain",
                   concat("to use the name ", quote(head.host),
                          ", add its origin to daemon.status_origins\n")});
  }
  looker_.post([&observer = observer_, call, answer] {
    if (call->is_closed()) return;
    if (const auto failure = failure_of([&] { look_up(observer, call->head().target, answer); })) {
      answer({500, "text/plain", concat(failure->what(), '\n')});
    }
  });
}

}  // namespace cuzk
