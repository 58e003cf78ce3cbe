// The graph on which a sector is sealed. Each node's label is a hash of its parents' labels.
#pragma once

#include "base/bytes.h"
#include "filecoin/catalog.h"

namespace cuzk {

// The value, derived from the seal type, that seeds its graph and goes into its replica ids.
Bytes32 porep_id(const ProofType& seal);

class Graph {
 public:
  using Parents = std::array<uint64_t, kParents>;

  explicit Graph(const ProofType& seal);

  // Returns first the DRG parents, which are earlier nodes of the same layer (for node 0, itself),
  // and then the expander parents, which are nodes of the layer before.
  Parents parents(uint64_t node) const;

 private:
  void draw_drg_parents(uint64_t node, Parents& parents) const;
  uint64_t permute(uint64_t edge) const;

  uint32_t log_nodes_;
  bool first_version_;
  Bytes32 drg_seed_;
  Bytes32 feistel_keys_;
};

}  // namespace cuzk
