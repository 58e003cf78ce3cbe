// The CPU backend. It proves small sectors, stands in for a card that has died, and is what tests
// compare the CUDA backend with.
#pragma once

#include "base/host_memory.h"
#include "base/thread_pool.h"
#include "groth16/backend.h"

namespace cuzk {

struct CpuOptions {
  // A key with more bytes of points than this is read from its file for each task, a slice at a
  // time. Reading and decoding a point takes a small share of the time that summing it does.
  uint64_t largest_held_key = uint64_t{4} << 30;
  size_t slice = size_t{1} << 21;  // This many points or variables are summed at a time.
  // It refuses a key whose points, witnesses and work would take more than this.
  uint64_t memory = host_memory();
  // If this is set, a key is also refused unless so many bytes have room for its proof beside all
  // that the process holds already. The memory that a dead card has pinned cannot be freed.
  std::optional<uint64_t> machine_memory{};
  // If this is set, `start` times the machine, so that the engine can ask how long a proof takes.
  bool is_timed = false;
};

// The pool must outlive the backend.
std::unique_ptr<Backend> make_cpu_backend(ThreadPool& pool, const CpuOptions& options = {});

}  // namespace cuzk
