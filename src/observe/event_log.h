// The engine's events, as lines of the log.
#pragma once

#include "engine/events.h"

namespace cuzk {

// A Subscriber.
void log_event(const Event& event);

}  // namespace cuzk
