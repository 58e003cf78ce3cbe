// The body of GET /status. docs/watching.md describes it.
#pragma once

#include "observe/daemon_state.h"

namespace cuzk {

std::string status_json(DaemonState& state);

}  // namespace cuzk
