// The prover on NVIDIA cards. This header needs no CUDA, and a build without it still links.
#pragma once

#include <memory>
#include <vector>

#include "cuda/memory/options.h"
#include "cuda/runtime/cards.h"
#include "groth16/backend.h"

namespace cuzk {

// They have not been started. Fails with kDevice if a card is not there.
std::vector<std::unique_ptr<Backend>> make_cuda_backends(const CudaOptions& options);

// The first of those, started.
inline std::unique_ptr<Backend> start_cuda_backend(const CudaOptions& options = {}) {
  std::unique_ptr<Backend> backend = std::move(make_cuda_backends(options).at(0));
  backend->start();
  return backend;
}

}  // namespace cuzk
