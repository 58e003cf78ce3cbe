// Launches kernels. A kernel is a struct of its arguments with a host-and-device operator(), so
// that without nvcc it can run as a loop.
#pragma once

#include <array>

#include "base/host_device.h"
#include "base/range.h"
#include "cuda/runtime/device.h"

namespace cuzk::gpu {

#ifdef __CUDACC__
constexpr uint32_t kBlockThreads = 128;
#else
constexpr uint32_t kBlockThreads = 4;  // So that small tests need several waves of blocks.
#endif

// How many blocks of a kernel share a multiprocessor. A kernel that names no kBlocks is light.
template <class Kernel>
constexpr uint32_t blocks_at_once() {
  if constexpr (requires { Kernel::kBlocks; }) {
    return Kernel::kBlocks;
  } else {
    return 8;
  }
}

// How many threads should share `count` equal items, with at most `most` each. They fill whole
// waves, since a last wave takes as long as any, however few threads it has.
inline size_t threads_for(const Stream& stream, uint32_t blocks, size_t count, size_t most) {
  const size_t wave = size_t{stream.multiprocessors()} * blocks * kBlockThreads;
  return divide_up(count, wave * most) * wave;
}

template <class Kernel>
size_t threads_for(const Stream& stream, size_t count, size_t most) {
  return threads_for(stream, blocks_at_once<Kernel>(), count, most);
}

// Shares items among threads, a span to each block. Blocks that start together stay in step, and
// then all wait for the same unit. So if there are several waves, the first blocks of each
// multiprocessor do unequal parts of their spans, and extra blocks at the end do the rest.
template <uint32_t Blocks>
class StaggeredShares {
 public:
  // No thread gets more than `most` items.
  StaggeredShares(const Stream& stream, size_t count, size_t most)
      : count_(count),
        multiprocessors_(stream.multiprocessors()),
        spans_(threads_for(stream, Blocks, count, most) / kBlockThreads),
        each_(divide_up(count, size_t{spans_} * kBlockThreads)),
        cut_spans_(spans_ > multiprocessors_ * Blocks ? multiprocessors_ * (Blocks - 1) : 0) {}

  size_t threads() const { return size_t{spans_ + cut_spans_} * kBlockThreads; }

  // The thread has every kBlockThreads-th item from the first number up to the second.
  CUZK_HD std::array<uint32_t, 2> of(uint32_t thread) const {
    const uint32_t block = thread / kBlockThreads;
    const uint32_t span = block < spans_ ? block : block - spans_;
    const uint32_t cut = span < cut_spans_ ? each_ * (span / multiprocessors_ + 1) / Blocks : each_;
    const uint32_t begin = (span * each_ + (block < spans_ ? 0 : cut)) * kBlockThreads;
    const uint32_t end = (span * each_ + (block < spans_ ? cut : each_)) * kBlockThreads;
    return {begin + thread % kBlockThreads, end < count_ ? end : count_};
  }

 private:
  uint32_t count_;
  uint32_t multiprocessors_;
  uint32_t spans_;
  uint32_t each_;
  uint32_t cut_spans_;
};

// Returns the counter's old value. The order among threads is not defined.
CUZK_HD uint32_t take_next(uint32_t* counter) {
#ifdef __CUDA_ARCH__
  return atomicAdd(counter, 1);
#else
  return (*counter)++;
#endif
}

CUZK_HD void lower_to(uint32_t* least, uint32_t value) {
#ifdef __CUDA_ARCH__
  atomicMin(least, value);
#else
  *least = value < *least ? value : *least;
#endif
}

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
  run_threads<<<divide_up(count, kBlockThreads), kBlockThreads, 0,
                static_cast<cudaStream_t>(stream.native())>>>(kernel, count);
  check_launch();
}

// Calls kernel(team, shared) for each team below `count`, whose threads it directs by team_step.
template <class Kernel>
void launch_teams(const Stream& stream, size_t count, const Kernel& kernel) {
  run_teams<<<count, Kernel::kThreads, 0, static_cast<cudaStream_t>(stream.native())>>>(kernel);
  check_launch();
}

#else

template <class Kernel>
void launch(const Stream& /*stream*/, size_t count, const Kernel& kernel) {
  for (uint32_t i = 0; i < count; ++i) kernel(i);
}

template <class Kernel>
void launch_teams(const Stream& /*stream*/, size_t count, const Kernel& kernel) {
  const auto shared = std::make_unique<typename Kernel::Shared>();
  for (uint32_t team = 0; team < count; ++team) kernel(team, *shared);
}

#endif

}  // namespace cuzk::gpu
