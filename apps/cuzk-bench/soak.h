// `cuzk-bench soak`: a crowd of callers, of whom some cancel and some send bad input.
#pragma once

#include <vector>

#include "net/address.h"

namespace cuzk {

struct SoakFlags {
  std::vector<std::string> request_files;
  size_t count = 1000;
  size_t concurrency = 32;
  std::string proof_folder;  // If set, each proof is saved there as JOB-REQUEST.proof.
};

// Fails if any call is not answered as it should be.
void soak(const Address& address, const SoakFlags& flags);

}  // namespace cuzk
