// Serves the daemon's state over gRPC. This header keeps gRPC's out of its users.
#pragma once

#include <memory>
#include <optional>

#include "base/timer.h"
#include "net/listener.h"

namespace cuzk {

class DaemonState;

// In PEM.
struct MutualTls {
  std::string certificate;
  std::string key;
  std::string client_authority;
};

struct Access {
  std::vector<AddressRange> allowed;
  std::optional<MutualTls> tls;
};

// A Prove call that its client drops, or whose deadline passes, stops its job.
class Server {
 public:
  // Serves from now on. It must not outlive the state, or the state's engine.
  Server(Sockets sockets, const Access& access, DaemonState& state);
  // Gives the calls in progress a second, then cancels them and waits for their jobs to stop.
  ~Server();

  // For sockets that outlast this process. Leaves new connections and calls to the next one, and
  // waits until the clients have left or fallen quiet, for at most `limit`. Over TLS they cannot be
  // told to leave.
  void hand_over(Milliseconds limit);

 private:
  class Parts;
  std::unique_ptr<Parts> parts_;
};

}  // namespace cuzk
