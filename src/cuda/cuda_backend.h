// The prover on NVIDIA cards. This header needs no CUDA, and a build without it still links.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "groth16/backend.h"

namespace cuzk {

struct CudaCards {
  std::vector<std::string> names;  // By ordinal.
  std::string driver;              // The latest CUDA that it runs, such as "13.0".
  std::string why_none;            // If there are none: no CUDA in this build, no driver, no card.
};

CudaCards find_cuda_cards();

struct CudaOptions {
  // A device for each. Those that name the same card have equal shares of it.
  std::vector<int> ordinals = {0};
  // The most that a device takes of its card, in bytes; 0 means no limit.
  uint64_t memory_limit = 0;
  // What a card leaves to other programs. By default 8 GiB if it has 20 GB or more, else nothing.
  std::optional<uint64_t> reserve;
  // Host memory for the points that do not fit, for all devices together.
  uint64_t pinned_limit = 0;
  // A key that has had no task for this long gives up its memory to those that have.
  Milliseconds min_idle = std::chrono::minutes(5);
};

// They have not been started. Fails with kDevice if a card is not there.
std::vector<std::unique_ptr<Backend>> make_cuda_backends(const CudaOptions& options);

// The first of those, started.
inline std::unique_ptr<Backend> start_cuda_backend(const CudaOptions& options = {}) {
  std::unique_ptr<Backend> backend = std::move(make_cuda_backends(options).at(0));
  backend->start();
  return backend;
}

}  // namespace cuzk
