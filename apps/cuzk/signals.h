// Turns SIGINT and SIGTERM into a stop request.
#pragma once

#include <stop_token>

namespace cuzk {

// The first signal stops the token, and a second ends the process at once. Call it once, before
// any thread is started, because threads inherit their blocked signals.
std::stop_token stop_on_signal();

}  // namespace cuzk
