// The CPU backend. It proves small sectors, serves machines without a card, and is what tests
// compare the CUDA backend with.
#pragma once

#include "base/thread_pool.h"
#include "groth16/backend.h"

namespace cuzk {

// The pool must outlive the backend.
std::unique_ptr<Backend> make_cpu_backend(ThreadPool& pool);

}  // namespace cuzk
