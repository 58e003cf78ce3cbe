// The CUZK_TIMING and TIMELINE lines, which docs/timing-lines.md describes.
#pragma once

#include "engine/events.h"

namespace cuzk {

// Each ends with a line feed. Most events have none. `now` counts from the daemon's start.
std::string timing_lines(const Event& event, Milliseconds now);

}  // namespace cuzk
