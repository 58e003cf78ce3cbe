// Stands in for the backend in a build without nvcc.
#include "base/error.h"
#include "cuda/cuda_backend.h"

namespace cuzk {

CudaCards find_cuda_cards() { return {{}, "this program was built without CUDA"}; }

std::unique_ptr<Backend> make_cuda_backend(const CudaOptions& /*options*/) {
  fail(ErrorCode::kDevice, find_cuda_cards().why_none);
}

}  // namespace cuzk
