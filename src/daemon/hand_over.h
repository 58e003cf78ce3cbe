// How a daemon makes way for the next one, which inherits its gRPC sockets.
#pragma once

#include "frontends/grpc/server.h"

namespace cuzk {

// It first lets the queued sealing jobs finish, while it serves the PoSts and puts new sealing
// calls off. Then it sends the clients to the next process, and waits until they have left or
// fallen quiet. A sealing call that would keep the next process waiting for too long is refused. It
// returns after at most `limit`.
void hand_over(Server& server, Milliseconds limit, const Clock& clock = Clock::real());

}  // namespace cuzk
