#include "cpu/cpu_tree_hasher.h"

#include "base/buffer.h"
#include "base/error.h"
#include "math/poseidon_batch.h"

namespace cuzk {
namespace {

class CpuTreeLane : public TreeHasher::Lane {
 public:
  CpuTreeLane(uint32_t layers, size_t leaves) : input_(layers * leaves) {}

  std::span<StoredNode> input() override { return input_; }

  HashedPiece hash(const TreePiece& piece) override {
    require(piece.layers * piece.leaves <= input_.size(), ErrorCode::kInternal,
            "a piece of a tree is too large for its lane");
    // The input comes layer by layer, and a leaf is the hash of one node from each.
    std::vector<Fr> row(piece.layers * piece.leaves);
    for (size_t i = 0; i < row.size(); ++i) {
      const std::optional<Fr> value = fr_from_bytes(input_[i]);
      if (!value) return {.first_invalid = i};
      row[i % piece.leaves * piece.layers + i / piece.leaves] = *value;
    }
    if (piece.layers > 1) row = poseidon_of_each(row, piece.layers);
    rows_.clear();
    for (uint32_t height = 0; height <= piece.last_row; ++height) {
      if (height > 0) row = poseidon_of_each(row, 8);
      if (height < piece.first_row) continue;
      for (const Fr& node : row) rows_.push_back(to_bytes(node));
    }
    return {.rows = rows_};
  }

 private:
  Buffer<StoredNode> input_;
  std::vector<StoredNode> rows_;
};

class CpuTreeHasher : public TreeHasher {
 public:
  std::unique_ptr<Lane> open_lane(uint32_t layers, size_t leaves) override {
    return std::make_unique<CpuTreeLane>(layers, leaves);
  }
};

}  // namespace

std::unique_ptr<TreeHasher> make_cpu_tree_hasher() { return std::make_unique<CpuTreeHasher>(); }

}  // namespace cuzk
