// Launches kernels. A kernel is a struct of its arguments with a host-and-device operator(), so
// that without nvcc it can run as a loop.
#pragma once

#include <array>
#include <functional>
#include <optional>

#include "base/host_device.h"
#include "base/range.h"
#include "cuda/runtime/device.h"

namespace cuzk::gpu {

constexpr uint32_t kBlockThreads = 128;

// How many blocks of a kernel share a multiprocessor. A kernel that names no kBlocks is light.
template <class Kernel>
constexpr uint32_t blocks_at_once() {
  if constexpr (requires { Kernel::kBlocks; }) {
    return Kernel::kBlocks;
  } else {
    return 8;
  }
}

// Adds to a counter and returns its old value. The order among threads is not defined.
CUZK_HD uint32_t take_next(uint32_t* counter, uint32_t count = 1) {
#ifdef __CUDA_ARCH__
  return atomicAdd(counter, count);
#else
  return (*counter += count) - count;
#endif
}

CUZK_HD void raise_to(uint32_t* most, uint32_t value) {
#ifdef __CUDA_ARCH__
  atomicMax(most, value);
#else
  *most = value > *most ? value : *most;
#endif
}

CUZK_HD void lower_to(uint32_t* least, uint32_t value) {
#ifdef __CUDA_ARCH__
  atomicMin(least, value);
#else
  *least = value < *least ? value : *least;
#endif
}

// A variable that each thread of a team keeps from one team_step to the next.
template <class T, uint32_t Threads>
class PerThread {
 public:
#ifdef __CUDA_ARCH__
  CUZK_HD T& operator[](uint32_t /*thread*/) { return value_; }
  CUZK_HD const T& operator[](uint32_t /*thread*/) const { return value_; }

 private:
  T value_;
#else
  CUZK_HD T& operator[](uint32_t thread) { return values_[thread]; }
  CUZK_HD const T& operator[](uint32_t thread) const { return values_[thread]; }

 private:
  std::array<T, Threads> values_;
#endif
};

// Runs body(thread) on each thread of a team, and waits for them all.
template <uint32_t Threads, class Body>
CUZK_HD void team_step(const Body& body) {
#ifdef __CUDA_ARCH__
  body(threadIdx.x);
  __syncthreads();
#else
  for (uint32_t thread = 0; thread < Threads; ++thread) body(thread);
#endif
}

#ifdef __CUDACC__

template <class Kernel>
__global__ void __launch_bounds__(kBlockThreads, blocks_at_once<Kernel>())
    run_threads(const __grid_constant__ Kernel kernel, uint32_t count) {
  const uint32_t i = blockIdx.x * kBlockThreads + threadIdx.x;
  if (i < count) kernel(i);
}

template <class Kernel>
__global__ void __launch_bounds__(Kernel::kThreads, Kernel::kBlocks)
    run_teams(const __grid_constant__ Kernel kernel) {
  __shared__ typename Kernel::Shared shared;
  kernel(blockIdx.x, shared);
}

// Calls kernel(i) for each i below `count`.
template <class Kernel>
void launch(const Stream& stream, size_t count, const Kernel& kernel) {
  if (count == 0) return;
  if constexpr (requires { Kernel::kLeavesSharedBytes; }) {
    set_aside_shared_memory(reinterpret_cast<const void*>(run_threads<Kernel>),
                            Kernel::kLeavesSharedBytes);
  }
  run_threads<<<divide_up(count, kBlockThreads), kBlockThreads, 0,
                static_cast<cudaStream_t>(stream.native())>>>(kernel, count);
  check_launch();
}

// Calls kernel(team, shared) for each team below `count`, whose threads it directs by team_step.
// With `shared_bytes`, the kernel asks each multiprocessor for just that much shared memory.
template <class Kernel>
void launch_teams(const Stream& stream, size_t count, const Kernel& kernel,
                  std::optional<size_t> shared_bytes = {}) {
  if (shared_bytes) {
    set_aside_shared_memory(reinterpret_cast<const void*>(run_teams<Kernel>), *shared_bytes);
  }
  run_teams<<<count, Kernel::kThreads, 0, static_cast<cudaStream_t>(stream.native())>>>(kernel);
  check_launch();
}

#else

// Adds work to a stream of the emulated card.
void emulate(const Stream& stream, std::function<void()> work);

template <class Kernel>
void launch(const Stream& stream, size_t count, const Kernel& kernel) {
  emulate(stream, [=] {
    for (uint32_t i = 0; i < count; ++i) kernel(i);
  });
}

template <class Kernel>
void launch_teams(const Stream& stream, size_t count, const Kernel& kernel,
                  std::optional<size_t> /*shared_bytes*/ = {}) {
  emulate(stream, [=] {
    const auto shared = std::make_unique<typename Kernel::Shared>();
    for (uint32_t team = 0; team < count; ++team) kernel(team, *shared);
  });
}

#endif

}  // namespace cuzk::gpu
