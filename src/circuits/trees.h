// A sector's trees, as the Merkle gadgets see them.
#pragma once

#include "filecoin/statement.h"
#include "gadgets/merkle.h"

namespace cuzk {

// The shape of a path through `levels` levels of tree D.
inline PathShape data_tree(size_t levels) {
  static const std::vector<uint32_t> twos(64, 2);
  return {TreeHash::kSha256, std::span(twos).first(levels)};
}

// The shape of a path through tree C or R.
inline PathShape replica_tree(const Shape& shape) { return {TreeHash::kPoseidon, shape.arities}; }

inline MerklePath blank_path(const PathShape& tree) {
  MerklePath path;
  for (const uint32_t arity : tree.arities) path.siblings.resize(path.siblings.size() + arity - 1);
  return path;
}

// Constrains the path to lead from the leaf to the root. Returns false if it is known not to.
template <class B>
[[nodiscard]] bool enforce_inclusion(B& b, const PathShape& tree, const Num& leaf,
                                     const MerklePath& path, const Num& root) {
  return enforce_equal(b, open_path(b, tree, leaf, path.index, path.siblings), root);
}

}  // namespace cuzk
