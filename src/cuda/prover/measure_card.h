// Measures what a card can do.
#pragma once

#include "cuda/memory/memory.h"
#include "cuda/runtime/profile.h"

namespace cuzk::gpu {

// Enough to be far larger than any card's cache.
constexpr size_t kMeasuringBytes = size_t{1} << 30;

// Overwrites the workspace, of which it uses up to kMeasuringBytes. Each rate is the best of three
// runs of a few milliseconds.
CardProfile measure_card(const Stream& stream, Workspace workspace);

}  // namespace cuzk::gpu
