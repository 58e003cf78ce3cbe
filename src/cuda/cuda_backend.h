// The prover on one NVIDIA card. This header needs no CUDA, and a build without it still links.
#pragma once

#include <string>
#include <vector>

#include "groth16/backend.h"

namespace cuzk {

struct CudaCards {
  std::vector<std::string> names;  // By ordinal.
  std::string why_none;            // If there are none: no CUDA in this build, no driver, no card.
};

CudaCards find_cuda_cards();

struct CudaOptions {
  int ordinal = 0;
  // The most card memory to take, in bytes; 0 means whatever is free.
  uint64_t memory_limit = 0;
};

// Fails with kDevice if the card cannot be used.
std::unique_ptr<Backend> make_cuda_backend(const CudaOptions& options);

}  // namespace cuzk
