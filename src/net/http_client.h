// An HTTP/1 client that posts JSON. Each request has a connection of its own, and holds one
// descriptor and no thread while it waits.
#pragma once

#include <stop_token>
#include <string>
#include <variant>

#include "base/secret.h"
#include "net/event_loop.h"
#include "net/url.h"

namespace cuzk {

struct HttpLimits {
  Milliseconds time;  // This limits the whole exchange, by the loop's clock.
  size_t response_bytes;
};

struct HttpPost {
  Url url;
  Secret token;  // It is sent as a bearer token, and must be printable ASCII.
  std::string json;
  HttpLimits limits;
};

// This is the final response, whatever its status. Interim ones, such as 100, are passed over.
struct HttpResponse {
  unsigned status;
  std::string body;
  std::string local_host;  // This was our own IP address on the connection, as a URL has it.
};

// This says why there is no response.
struct HttpFailure {
  enum class Cause : uint8_t {
    kRefused,        // Nothing listens on the port.
    kReset,          // The connection broke, or was closed before the response was whole.
    kNoRoute,        // The host or its network cannot be reached. The fault may be at either end.
    kNoName,         // The name service says that the host has no address.
    kNoNameService,  // The name service failed or did not answer. Other names may fail too.
    kTimedOut,
    kNonsense,  // The response is not HTTP, or is longer than its limit.
    kOurs,      // This machine lacks descriptors, memory, buffers, threads or ports.
    kCancelled,
  };

  Cause cause;
  int number = 0;  // This is the errno, if there was one.
  // This is for people, and never for code to test. It holds no byte that was sent or received.
  std::string message;
};

using HttpResult = std::variant<HttpResponse, HttpFailure>;

// Any thread may use it. It must not outlive its loop.
class HttpClient {
 public:
  using Done = std::function<void(HttpResult)>;

  explicit HttpClient(EventLoop& loop);
  // Closes the requests that are under way, and destroys their callbacks without calling them.
  ~HttpClient();

  // Calls `done` once, on the loop, and never from within this call or a request to stop. The
  // connection is closed by then. The host's addresses take turns of a few seconds. A name that is
  // slow to look up delays no other.
  void post(HttpPost request, const std::stop_token& stop, Done done);
  // Does the same and blocks, so the loop's own thread must not call it.
  HttpResult post_and_wait(HttpPost request, const std::stop_token& stop = {});

 private:
  class Requests;

  EventLoop& loop_;
  std::shared_ptr<Requests> requests_;
};

}  // namespace cuzk
