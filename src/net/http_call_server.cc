#include "net/http_call_server.h"

#include <algorithm>

#include "base/log.h"

namespace cuzk {
namespace {

constexpr auto kUntrustedTime = std::chrono::seconds(10);
constexpr auto kLongestSilence = std::chrono::minutes(10);

}  // namespace

HttpCall::HttpCall(Descriptor connection)
    : socket_(std::move(connection), kUntrustedTime, stop_.get_token()),
      reader_(HttpReader::Side::kRequest, [this](std::span<char> bytes) {
        if (is_trusted_) socket_.set_time_limit(kLongestSilence);
        return socket_.read(bytes);
      }) {}

void HttpCall::answer(unsigned status, std::string_view content_type, std::string_view body) {
  socket_.set_time_limit(kLongestSilence);
  socket_.write(concat("HTTP/1.1 ", status, status == 200 ? " OK" : " Error",
                       "\r\nContent-Type: ", content_type, "\r\nContent-Length: ", body.size(),
                       "\r\nConnection: close\r\n\r\n", body));
}

HttpCallServer::HttpCallServer(Sockets sockets, AllowList allowed, Handler handler)
    : handler_(std::move(handler)), watcher_([this](const std::stop_token& stop) { watch(stop); }) {
  loop_.run([&] {
    listener_.emplace(loop_, std::move(sockets), std::move(allowed),
                      [this](Descriptor& connection) { accept(std::move(connection)); });
  });
}

HttpCallServer::~HttpCallServer() {
  loop_.run([this] { listener_.reset(); });
  watcher_ = {};
  for (HttpCall& call : calls_) call.stop_.request_stop();
  calls_.clear();
}

void HttpCallServer::accept(Descriptor connection) try {
  std::list<HttpCall> fresh;
  HttpCall& call = fresh.emplace_back(std::move(connection));
  const std::lock_guard lock(mutex_);
  calls_.remove_if([](const HttpCall& other) { return other.has_ended_.load(); });
  const auto is_untrusted = [](const HttpCall& other) { return !other.is_trusted_; };
  const auto oldest = std::ranges::find_if(calls_, is_untrusted);
  if (static_cast<size_t>(std::count_if(oldest, calls_.end(), is_untrusted)) >=
      most_untrusted_calls()) {
    oldest->stop_.request_stop();
    calls_.erase(oldest);
  }
  call.thread_ = std::jthread([this, &call] { serve(call); });
  calls_.splice(calls_.end(), fresh);
} catch (const std::exception& error) {
  log_at(LogLevel::kWarn, "cannot serve an HTTP connection: ", error.what());
}

void HttpCallServer::serve(HttpCall& call) {
  try {
    call.request().head();
    handler_(call);
  } catch (const std::exception& error) {
    log_at(LogLevel::kDebug, "an HTTP call ended without an answer: ", error.what());
  }
  call.socket_.finish();
  call.has_ended_ = true;
}

void HttpCallServer::watch(const std::stop_token& stop) {
  while (sleep_for(std::chrono::milliseconds(100), stop)) {
    const std::lock_guard lock(mutex_);
    calls_.remove_if([](const HttpCall& call) { return call.has_ended_.load(); });
    for (HttpCall& call : calls_) {
      if (call.socket_.has_peer_left()) call.stop_.request_stop();
    }
  }
}

}  // namespace cuzk
