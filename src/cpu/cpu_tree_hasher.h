// The plain way to hash a sector's trees, with which the card's results are compared.
#pragma once

#include "sectors/tree_hasher.h"

namespace cuzk {

// A lane works on its caller's thread, and open_lane never returns null.
std::unique_ptr<TreeHasher> make_cpu_tree_hasher();

}  // namespace cuzk
