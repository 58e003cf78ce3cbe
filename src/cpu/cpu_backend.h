// The prover for small sectors and machines without a card, and the twin of the CUDA backend.
#pragma once

#include "base/thread_pool.h"
#include "groth16/backend.h"

namespace cuzk {

// The pool must outlive the backend.
std::unique_ptr<Backend> make_cpu_backend(ThreadPool& pool);

}  // namespace cuzk
