// The HTTP/1 server of the status port and the Lotus port. A call may be large and may take
// minutes, and holds one descriptor and no thread meanwhile.
//
// Every answer closes its connection. A client therefore never sends a call on an idle connection
// that the server is about to close, which would fail the call.
#pragma once

#include <stop_token>

#include "base/outcome.h"
#include "net/listener.h"

namespace cuzk {

// A field that the request lacks is empty.
struct HttpRequestHead {
  std::string method;
  std::string target;  // This is the path, with its query if it has one.
  std::string authorization;
  std::string origin;
  std::string host;                // It may end with a port.
  std::optional<uint64_t> length;  // A body that comes in chunks has none.
};

struct HttpReply {
  unsigned status;
  std::string content_type;
  std::string body;
  std::map<std::string, std::string> fields = {};  // These are added to the head.
};

// This is one call. Any thread may use it, even after its server has gone, and nothing here blocks.
// Destroying it without an answer closes the connection.
class HttpExchange {
 public:
  virtual ~HttpExchange() = default;

  virtual const HttpRequestHead& head() const = 0;
  // It is stopped, on the loop, when the caller hangs up, a time limit passes, the call must make
  // room or the server is destroyed. An answer does not stop it.
  virtual std::stop_token stop() const = 0;
  // Says whether it is too late to answer. A caller that has closed only its own half of the
  // connection has stopped the call, but may still be answered.
  virtual bool is_closed() const = 0;
  // Until this is called, the call has ten seconds before its answer is status 503, and may be
  // closed to make room for a newer one. From then on the caller only must not be silent for ten
  // minutes while we read or write.
  virtual void trust() = 0;
  // Gives a call that is not trusted yet ten minutes. It may still be closed to make room.
  virtual void be_patient() = 0;
  // Reads the next `bytes` of the body, and gives fewer only if the body ends there. Until then the
  // body waits in the caller's memory, and a caller that expects "100 Continue" is not sent it.
  // `reply` is called once, on the loop, and only then may the next read begin. It fails with kIo
  // if the body is malformed or cut short, and with kCancelled if the server closed the call.
  virtual void read(size_t bytes, Reply<std::string> reply) = 0;
  // Only the first answer counts, and no read may be under way. The body need not have been read.
  // `on_closed` is called on the loop once the answer is written or cannot be.
  virtual void answer(HttpReply reply, EventLoop::Callback on_closed = {}) = 0;
  // Closes the connection without an answer.
  virtual void hang_up() = 0;
};

// Any thread may make or destroy it. It must not outlive its loop.
class HttpServer {
 public:
  // Untrusted calls are limited, so that strangers cannot use up descriptors. At the limit, the
  // oldest of them is closed.
  static size_t most_untrusted_calls() { return most_connections(16, 64); }

  // It is called on the loop once a request's head has arrived, and must not block. If it throws,
  // the answer has status 500.
  using Handler = std::function<void(const std::shared_ptr<HttpExchange>&)>;

  HttpServer(EventLoop& loop, Sockets sockets, AllowList allowed, Handler handler);
  // Stops and closes every call. The handler is not called again.
  ~HttpServer();

 private:
  class Calls;

  EventLoop& loop_;
  std::unique_ptr<Calls> calls_;
};

}  // namespace cuzk
