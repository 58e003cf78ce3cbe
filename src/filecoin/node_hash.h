// How a node of a sector's Merkle trees is computed from its children.
#pragma once

#include "base/hash.h"
#include "math/poseidon.h"
#include "math/poseidon_batch.h"

namespace cuzk {

using NodeHash = Fr (*)(std::span<const Fr> children);

// Tree D is binary, and a node is the low 254 bits of the SHA-256 of its two children.
inline Fr hash_data_node(std::span<const Fr> children) {
  return fr_from_digest(sha256({to_bytes(children[0]), to_bytes(children[1])}));
}

// In trees C and R, a node is the Poseidon hash of its two or eight children.
inline Fr hash_replica_node(std::span<const Fr> children) {
  return Poseidon::get(children.size()).hash(children);
}

// These two give the parent of each run of `arity` nodes.
using RowHash = std::vector<Fr> (*)(std::span<const Fr> row, size_t arity);

inline std::vector<Fr> hash_data_row(std::span<const Fr> row, size_t arity) {
  std::vector<Fr> parents(row.size() / arity);
  for (size_t i = 0; i < parents.size(); ++i) parents[i] = hash_data_node(row.subspan(i * arity));
  return parents;
}

inline std::vector<Fr> hash_replica_row(std::span<const Fr> row, size_t arity) {
  return poseidon_of_each(row, arity);
}

}  // namespace cuzk
