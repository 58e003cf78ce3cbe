// The shapes of a sector's Merkle trees, and how vanilla proofs lay out a path through them.
#pragma once

#include "filecoin/catalog.h"

namespace cuzk {

struct TreeShape {
  // The SHA-256 tree D.
  static TreeShape of_data(CircuitId id) {
    const uint32_t depth = shape_of(id).log_nodes;
    return {{std::vector<uint32_t>(depth, 2)}, depth};
  }

  // The Poseidon trees C and R.
  static TreeShape of_replica(CircuitId id) {
    constexpr size_t kMostBaseLevels = 9;
    TreeShape tree{.parts = {{}}};
    for (const uint32_t arity : shape_of(id).arities) {
      if (tree.parts[0].size() == kMostBaseLevels) tree.parts.emplace_back();
      tree.parts.back().push_back(arity);
      tree.siblings += arity - 1;
    }
    return tree;
  }

  // `variant` names the variant of the official format that holds a path through this tree, and
  // `part_key` gives the JSON key of each of its parts. The variant's bincode tag is parts.size() -
  // 1.
  static constexpr std::array<std::string_view, 3> kVariants = {"Single", "Sub", "Top"};
  std::string_view variant() const { return kVariants.at(parts.size() - 1); }
  std::string_view part_key(size_t part) const {
    constexpr std::array<std::string_view, 3> kKeys = {"base_proof", "sub_proof", "top_proof"};
    return parts.size() == 1 ? "path" : kKeys.at(part);
  }

  // The arities from the leaves up: those of the base tree, then of the sub and top trees if any.
  std::vector<std::vector<uint32_t>> parts;
  size_t siblings = 0;  // The number of siblings on a whole path.
};

}  // namespace cuzk
