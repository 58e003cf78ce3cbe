// Serves an engine over gRPC. This header keeps gRPC's out of its users.
#pragma once

#include <memory>

#include "api/address.h"

namespace cuzk {

class Engine;
class Metrics;

// A Prove call that its client drops, or whose deadline passes, stops its job.
class Server {
 public:
  // Listens from now on. Fails with kIo if the address cannot be had. It must not outlive the other
  // two.
  Server(const Address& address, Engine& engine, Metrics& metrics);
  // Gives the calls in progress a second, then cancels them and waits for their jobs to stop.
  ~Server();

  // With the port that the system chose, if port 0 was asked for.
  const Address& address() const;

 private:
  class Listener;
  std::unique_ptr<Listener> listener_;
};

}  // namespace cuzk
