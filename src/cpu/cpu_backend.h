// The CPU backend. It proves small sectors, stands in for a card that has died, and is what tests
// compare the CUDA backend with.
#pragma once

#include "base/thread_pool.h"
#include "groth16/backend.h"

namespace cuzk {

struct CpuOptions {
  // A key with more bytes of points than this is read from its file for each task, a slice at a
  // time. Reading and decoding a point takes a small share of the time that summing it does.
  uint64_t largest_held_key = uint64_t{4} << 30;
  // A slice has this many points or variables for each thread. A longer one would be no quicker.
  size_t slice_for_a_thread = size_t{1} << 19;
};

// The pool must outlive the backend.
std::unique_ptr<Backend> make_cpu_backend(ThreadPool& pool, const CpuOptions& options = {});

}  // namespace cuzk
