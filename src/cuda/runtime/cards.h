// Lists the NVIDIA cards of this machine. This header needs no CUDA.
#pragma once

#include <string>
#include <vector>

namespace cuzk {

struct CudaCards {
  bool has_driver() const { return !driver.empty() && driver != "0.0"; }

  std::vector<std::string> names;  // By ordinal.
  std::string driver;              // The latest CUDA that it runs, such as "13.0".
  std::string why_none;            // If there are none: no CUDA in this build, no driver, no card.
  std::vector<std::string> uuids{};  // By ordinal, as `nvidia-smi -L` prints them.
};

CudaCards find_cuda_cards();

}  // namespace cuzk
