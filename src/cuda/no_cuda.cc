// Stands in for the backend in a build without nvcc.
#include "base/error.h"
#include "cuda/cuda_backend.h"
#include "cuda/cuda_tree_hasher.h"

namespace cuzk {

CudaCards find_cuda_cards() { return {.why_none = "this program was built without CUDA"}; }

std::vector<std::unique_ptr<Backend>> make_cuda_backends(const CudaOptions& /*options*/) {
  fail(ErrorCode::kDevice, find_cuda_cards().why_none);
}

std::unique_ptr<TreeHasher> make_cuda_tree_hasher(int /*card*/) {
  fail(ErrorCode::kDevice, find_cuda_cards().why_none);
}

}  // namespace cuzk
