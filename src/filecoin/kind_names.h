// The names that this project, the Rust daemon and the miners have for each kind of proof.
#pragma once

#include <algorithm>

#include "filecoin/catalog.h"

namespace cuzk {

// They are all in lower case, and each is listed with dashes and with underscores.
inline std::vector<std::string> names_of(ProofKind kind) {
  const std::array<std::vector<std::string>, kProofKinds.size()> by_kind = {{
      {"porep", "porep-c2", "c2", "seal-commit", "porep-seal-commit"},
      {"snap", "snap-update", "snap-deals", "snapdeals", "snap-prove", "snap-deals-update",
       "update"},
      {"window", "window-post", "windowpost", "wpost", "wdpost", "window-post-partition"},
      {"winning", "winning-post", "winningpost", "winpost"},
  }};
  std::vector<std::string> names;
  for (std::string name : by_kind.at(static_cast<size_t>(kind) - 1)) {
    names.push_back(name);
    std::ranges::replace(name, '-', '_');
    if (name != names.back()) names.push_back(name);
  }
  return names;
}

}  // namespace cuzk
