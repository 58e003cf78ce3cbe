// The arithmetic on the card for making test keys and prepared keys.
#pragma once

#include "cuda/runtime/device.h"
#include "groth16/backend.h"

namespace cuzk::gpu {

// The multiplier has its own stream and memory, so it may run beside a task. F is Fp or Fp2.
template <class F>
GeneratorMultiplier<F> make_multiplier(const Card& card, size_t count);

// The worker has its own stream too. Its memory grows to what its largest call needs.
std::unique_ptr<PointWorker> make_point_worker(const Card& card);

}  // namespace cuzk::gpu
