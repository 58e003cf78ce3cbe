// What making keys asks of the card.
#pragma once

#include "cuda/runtime/device.h"
#include "groth16/backend.h"

namespace cuzk::gpu {

// It has its own stream and memory, so it may run beside anything else. F is Fp or Fp2.
template <class F>
GeneratorMultiplier<F> make_multiplier(const Card& card, size_t count);

// Likewise. Its memory grows to that of its largest call.
std::unique_ptr<PointWorker> make_point_worker(const Card& card);

}  // namespace cuzk::gpu
