// A small HTTP server for GET requests. Its users need not compile Boost.
#pragma once

#include <functional>
#include <memory>
#include <string>

#include "net/listener.h"

namespace cuzk {

struct HttpReply {
  unsigned status;
  const char* content_type;
  std::string body;
};

// One thread answers every connection once and closes it. A slow client holds up no other.
class HttpServer {
 public:
  // The query is what follows the path's question mark, and may be empty.
  using Handler = std::function<HttpReply(std::string_view path, std::string_view query)>;

  HttpServer(Sockets sockets, AllowList allowed, Handler handler);
  ~HttpServer();

 private:
  struct Loop;
  std::unique_ptr<Loop> loop_;
};

}  // namespace cuzk
