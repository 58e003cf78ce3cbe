// The graph on which a sector is sealed: the labels that each node's label is a hash of.
#pragma once

#include "base/bytes.h"
#include "filecoin/catalog.h"

namespace cuzk {

// Keys a seal type's graph and its replica ids.
Bytes32 porep_id(const ProofType& seal);

class Graph {
 public:
  using Parents = std::array<uint64_t, kParents>;

  explicit Graph(const ProofType& seal);

  // First the DRG parents, which are earlier nodes of the same layer (for node 0, itself). Then
  // the expander's, which are nodes of the layer before.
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
