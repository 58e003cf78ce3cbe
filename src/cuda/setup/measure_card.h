// Measures what a card can do.
#pragma once

#include "cuda/memory/memory.h"
#include "cuda/runtime/profile.h"

namespace cuzk::gpu {

// The least is several times any card's cache.
constexpr size_t kLeastMeasuringBytes = size_t{384} << 20;
constexpr size_t kMeasuringBytes = size_t{1} << 30;

class CardGauge {
 public:
  CardGauge();

  // Overwrites the workspace, of which it uses up to kMeasuringBytes. Each rate is the best of
  // three runs of a few milliseconds.
  CardProfile measure(const Stream& stream, Workspace workspace) const;

 private:
  // It is kept, since freeing it would wait for all the card's work.
  std::shared_ptr<void> pinned_;
};

}  // namespace cuzk::gpu
