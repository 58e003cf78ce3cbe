// Accepts HTTP/2 connections, keeps their number within a limit, and sends their clients away.
#pragma once

#include <list>

#include "net/http2_connection.h"
#include "net/listener.h"

namespace cuzk {

// This says who may connect.
struct Access {
  AllowList allowed;
  std::optional<MutualTls> tls;
};

// Any thread may call it. The router and the handlers run on the loop.
class Http2Server {
 public:
  // At `most_connections`, the one that has been idle longest makes room for a new one, once it
  // has had time for its first request. Until then, or while each has a request in flight, new ones
  // wait in the listening socket's queue.
  Http2Server(EventLoop& loop, Sockets sockets, const Access& access, size_t most_connections,
              Http2Router router);
  // Closes every connection, whatever it is doing.
  ~Http2Server();

  // Replaces the certificates, for the connections that come from now on.
  void use_tls(const MutualTls& tls);
  // Stops accepting connections, and tells each client to use a new one for its next request.
  void send_away();
  // Whether any request is in flight, or any response is unwritten.
  bool is_busy();
  // After send_away(), this says whether a request could still come or is in flight.
  bool expects_requests();

 private:
  bool make_room();
  void adopt(Descriptor socket);

  EventLoop& loop_;
  const size_t most_connections_;
  const Http2Router router_;
  // The loop's thread owns the rest.
  std::optional<MutualTls> tls_;
  std::list<std::optional<Http2Connection>> connections_;
  Complaints complaints_;
  std::optional<Listener> listener_;
};

}  // namespace cuzk
