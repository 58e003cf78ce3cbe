// An HTTP server for a few known callers whose calls may be large and may take minutes. Each call
// has a thread, so its handler may block and holds up no other call.
//
// Every answer closes its connection. A client therefore never sends a call on an idle connection
// that the server is about to close, which would fail the call.
#pragma once

#include <atomic>
#include <list>
#include <mutex>

#include "net/blocking_socket.h"
#include "net/http_reader.h"

namespace cuzk {

class HttpCall {
 public:
  explicit HttpCall(Descriptor connection);

  HttpReader& request() { return reader_; }
  // Until this is called, the request must arrive within ten seconds, and the call may be stopped
  // to make room for a newer one. From then on it only must not fall silent for ten minutes.
  void trust() { is_trusted_ = true; }
  // It is stopped when the caller hangs up or the server is destroyed.
  std::stop_token stop() const { return stop_.get_token(); }
  void answer(unsigned status, std::string_view content_type, std::string_view body);

 private:
  friend class HttpCallServer;

  std::stop_source stop_;
  BlockingSocket socket_;
  HttpReader reader_;
  std::atomic<bool> is_trusted_ = false;
  std::atomic<bool> has_ended_ = false;
  std::jthread thread_;
};

class HttpCallServer {
 public:
  // Untrusted calls are limited, so that strangers cannot use up threads and descriptors. Each call
  // has two descriptors. At the limit, the oldest untrusted call is stopped.
  static size_t most_untrusted_calls() { return most_connections(32, 64); }

  // It is called once the request's head has been read. If it throws or does not answer, the
  // connection is closed without an answer.
  using Handler = std::function<void(HttpCall&)>;

  HttpCallServer(Sockets sockets, AllowList allowed, Handler handler);
  HttpCallServer(const HttpCallServer&) = delete;
  HttpCallServer& operator=(const HttpCallServer&) = delete;
  // Stops every call and waits for its handler.
  ~HttpCallServer();

 private:
  void accept(Descriptor connection);
  void serve(HttpCall& call);
  void watch(const std::stop_token& stop);

  const Handler handler_;
  std::mutex mutex_;
  std::list<HttpCall> calls_;  // The oldest is first.
  std::jthread watcher_;
  EventLoop loop_;
  std::optional<Listener> listener_;
};

}  // namespace cuzk
