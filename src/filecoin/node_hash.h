// How a node of a sector's Merkle trees is computed from its children.
#pragma once

#include "base/hash.h"
#include "math/poseidon.h"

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

}  // namespace cuzk
