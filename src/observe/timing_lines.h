// The CUZK_TIMING and TIMELINE lines, which docs/watching.md describes.
#pragma once

#include "engine/events.h"

namespace cuzk {

// Returns the lines for an event, each with its line feed. Most events have none.
std::string timing_lines(const Event& event);

}  // namespace cuzk
