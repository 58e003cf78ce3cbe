// Turns a sector's data into its replica, in place: each node becomes the data's node plus the last
// layer's label, in Fr.
//
// An earlier run may have encoded any part of the sealed file already. The data is therefore taken
// from the leaves of tree D, and each node of the sealed file must equal its leaf, or its leaf plus
// its label. Where it does neither, the hashes of tree D decide which of the two files is right.
#pragma once

#include <atomic>

#include "sectors/lane_crew.h"

namespace cuzk {

class Encoder {
 public:
  // `comm_d` is the root of tree D, and the sector has `nodes` nodes.
  Encoder(const File& sealed, const File& tree_d, const StoredNode& comm_d, uint64_t nodes)
      : sealed_(sealed), tree_d_(tree_d), comm_d_(comm_d), nodes_(nodes) {}

  // Encodes the nodes from `first` on, and leaves them at the start of the worker's input too.
  // `labels` may lie elsewhere in that input. They are below the modulus, and their count is a
  // power of two that divides `first`. If neither file holds the data, it fails with kIo and writes
  // nothing. Several threads may call it at once.
  void encode(LaneWorker& worker, uint64_t first, std::span<const StoredNode> labels);

  // How many nodes were wrong in one file, and so were taken from the other.
  uint64_t wrong_in_sealed_file() const { return wrong_in_sealed_file_; }
  uint64_t wrong_in_tree_d() const { return wrong_in_tree_d_; }

 private:
  class Dispute;

  const File& sealed_;
  const File& tree_d_;
  StoredNode comm_d_;
  uint64_t nodes_;
  std::atomic<uint64_t> wrong_in_sealed_file_ = 0;
  std::atomic<uint64_t> wrong_in_tree_d_ = 0;
};

}  // namespace cuzk
