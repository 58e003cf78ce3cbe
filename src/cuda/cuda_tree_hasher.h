// Hashes a sector's trees on an NVIDIA card. This header needs no CUDA, and a build without it
// still links.
#pragma once

#include "sectors/tree_hasher.h"

namespace cuzk {

// Fails with kDevice if there is no such card. Returns null if the card is too full to start on.
std::unique_ptr<TreeHasher> make_cuda_tree_hasher(int card);

}  // namespace cuzk
