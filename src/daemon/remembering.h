// Sets up what the daemon remembers: its state folder, and the history of its jobs.
#pragma once

#include "base/state_folder.h"
#include "daemon/config.h"
#include "observe/daemon_state.h"

namespace cuzk {

// Locks daemon.state_dir and starts the history in it. If there is no usable folder, it logs that
// and returns nothing. It fails only if the Lotus worker needs the folder.
std::optional<StateFolder> start_remembering(const Config& config, DaemonState& state);

}  // namespace cuzk
