// Builds tree C or tree R from pieces that are hashed in any order.
//
// The last rows of a piece are too narrow to keep a card busy. So a large piece stops at a few
// hundred nodes, those nodes are collected, and the collected row is cut into pieces in its turn.
#pragma once

#include "base/error.h"
#include "sectors/lane_crew.h"

namespace cuzk {

// Takes a run of nodes, with the part whose file holds them and their position in that file.
// Several threads call it at once, and each node comes exactly once.
using TreeSink = std::function<void(size_t part, uint64_t position, std::span<const StoredNode>)>;

// Whether `parent` is the hash of `children`, by the CPU's own Poseidon.
bool hashes_to(std::span<const StoredNode> children, const StoredNode& parent);

// One of the files from which a tree is built holds something that is not an element of Fr.
class NodeOutsideField : public Error {
 public:
  NodeOutsideField(const std::filesystem::path& file, uint64_t position);
  uint64_t position() const { return position_; }

 private:
  uint64_t position_;
};

class TreeBuilder {
 public:
  // The leaves are hashed from `layers` runs of nodes, as in a TreePiece. The sink gets the rows
  // from `first_row` up. With one layer, first_row is at least 1.
  TreeBuilder(LaneCrew& crew, const SectorLayout& layout, uint32_t layers, uint32_t first_row,
              TreeSink sink);

  // Hashes the piece in the worker's input, which has crew.piece_leaves(layout) leaves. Several
  // threads may call it at once. `files` are those from which the input came, and serve only to
  // name one in a NodeOutsideField.
  void add(LaneWorker& worker, uint64_t first_leaf, std::span<const File> files);
  // Call it once every piece has been added. Returns the root of the whole tree.
  StoredNode finish();

 private:
  void start_stage(uint32_t base_row, uint32_t layers);

  LaneCrew& crew_;
  SectorLayout layout_;
  uint32_t first_row_;
  TreeSink sink_;
  // A stage hashes all the pieces of one row, and collects their last rows.
  uint32_t base_row_ = 0;
  TreePiece piece_;
  Buffer<StoredNode> collected_;
};

// Builds tree R from a replica, and returns its root.
StoredNode build_replica_tree(LaneCrew& crew, const std::string& title, const File& replica,
                              const SectorLayout& layout, uint32_t first_row, TreeSink sink);

// Compares a tree with its files, of which each may start at a row of its own.
class TreeComparison {
 public:
  // The files hold tree R, and have lengths that such a file can have.
  TreeComparison(const SectorLayout& layout, std::span<const File> files);

  // The row from which the sink must be given the tree.
  uint32_t first_row() const { return std::ranges::min(first_rows_); }
  TreeSink sink();
  // A leaf below the lowest node that differs from its file, if any does.
  std::optional<uint64_t> differing_leaf() const;

 private:
  SectorLayout layout_;
  std::span<const File> files_;
  std::vector<uint32_t> first_rows_;
  std::mutex mutex_;
  std::optional<std::pair<uint64_t, size_t>>
      lowest_;  // A position in the sink's terms, and a part.
};

}  // namespace cuzk
