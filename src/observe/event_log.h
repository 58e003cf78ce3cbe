// The engine's events, as lines of the log.
#pragma once

#include "engine/events.h"

namespace cuzk {

// Logs the event, if it is worth a line. `request_file` is where a failed job's request is kept.
void log_event(const Event& event, const std::string& request_file = {});

}  // namespace cuzk
