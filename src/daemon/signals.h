// Signals, and how the process ends.
#pragma once

#include <stop_token>
#include <string>

#include "base/timer.h"

namespace cuzk {

// The first SIGINT or SIGTERM stops the token, and a second ends the process at once. Call it once,
// before any thread is started, because threads inherit their blocked signals.
std::stop_token stop_on_signal();

// Keeps SIGHUP pending for `take_hangup`. It too must be called before any thread is started.
void hold_hangups();
// Whether SIGHUP has come since the last call. It does not wait.
bool take_hangup();

// Ends the process without running destructors, after a moment for the queued log lines.
[[noreturn]] void exit_now(int status);

// Ends the process with status 1 if it is still running after `time`.
void exit_after(Milliseconds time, std::string why);

}  // namespace cuzk
