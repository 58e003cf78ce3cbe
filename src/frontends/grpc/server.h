// Serves the daemon's state over gRPC, on one event loop. docs/api.md describes what callers see.
#pragma once

#include <memory>

#include "net/http2_server.h"

namespace cuzk {

class DaemonState;

struct ServerLimits {
  size_t connections = most_connections(3, 4096);
  // A request that we are willing to read is dropped once it has sent nothing for this long.
  Milliseconds silence = std::chrono::seconds(30);
  // This limits all that calls hold outside the host budget: the first bytes of requests that are
  // held back, small requests that are still arriving, calls that wait or watch without a job of
  // their own, and responses that their callers have not taken.
  uint64_t ungranted_bytes = 256 << 20;
};

// A Prove call that its client drops, or whose deadline passes, stops its job.
class Server {
 public:
  // Serves from now on. It must not outlive the state, the state's engine or the clock.
  Server(Sockets sockets, const Access& access, DaemonState& state, const ServerLimits& limits = {},
         const Clock& clock = Clock::real());
  // Gives the calls in progress a second, and then cancels them.
  ~Server();

  // Replaces the certificates, for the connections that come from now on.
  void use_tls(const MutualTls& tls);
  // Stops serving in favour of the next daemon, which inherits the sockets. It first lets the
  // queued sealing jobs finish, while it serves the PoSts and puts new sealing calls off. Then it
  // sends the clients to the next process, and waits until they have left or fallen quiet. A
  // sealing call that would keep the next process waiting for too long is refused. It returns after
  // at most `limit`.
  void hand_over(Milliseconds limit);

 private:
  class Parts;
  std::unique_ptr<Parts> parts_;
};

}  // namespace cuzk
