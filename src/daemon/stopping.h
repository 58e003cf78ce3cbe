// The order in which a daemon ends its work.
#pragma once

#include "engine/engine.h"
#include "frontends/grpc/server.h"

namespace cuzk {

// Its times count from the start of the stop.
struct StopPlan {
  Milliseconds delay{};     // For this long, calls of every kind are still taken.
  Milliseconds grace{};     // Then the unfinished jobs are cancelled.
  bool hands_over = false;  // The next daemon inherits the gRPC sockets.
};

// Returns once no job is left and no PoSt is arriving. `leave_miners` starts at once, and blocks
// for as long as the miners may still need a PoSt. After the delay no sealing is taken, however
// long that takes.
void stop_serving(Server& server, Engine& engine, const StopPlan& plan,
                  const std::function<void()>& leave_miners);

}  // namespace cuzk
