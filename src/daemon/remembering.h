// Sets up what the daemon remembers: its state folder, and the history of its jobs.
#pragma once

#include "base/state_folder.h"
#include "daemon/config.h"
#include "observe/observer.h"

namespace cuzk {

// Returns the build, and the settings that can change a proof's time. None of them is reloaded.
Conditions lasting_conditions(const Config& config, const Facts& build);

// Locks daemon.state_dir and starts the history in it. If there is no usable folder, it logs that
// and returns nothing. It fails only if the Lotus worker needs the folder.
std::optional<StateFolder> start_remembering(const Config& config, Observer& observer);

}  // namespace cuzk
