// Launches the kernel of runs.h. Each group has a file that instantiates it, so that they compile
// in parallel.
#pragma once

#include "cuda/msm/adder_kernels.h"

namespace cuzk::gpu {

template <class F>
constexpr uint32_t kRunsAWarp = std::is_same_v<F, Fp> ? 16 : 8;

// `tables` is a copy of ResidueTables::get() on the card. Each warp writes a word to `left`, with a
// bit set for each of its runs in which an addition failed. Their buckets are left as they were.
template <class F>
void add_as_residues(const Stream& stream, const Runs<F>& runs, uint32_t count,
                     const ResidueTables* tables, uint32_t* left);

}  // namespace cuzk::gpu
