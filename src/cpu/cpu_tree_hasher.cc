#include "cpu/cpu_tree_hasher.h"

#include "base/buffer.h"
#include "base/error.h"
#include "math/poseidon.h"

namespace cuzk {
namespace {

class CpuTreeLane : public TreeHasher::Lane {
 public:
  CpuTreeLane(uint32_t layers, size_t leaves) : input_(layers * leaves) {}

  std::span<StoredNode> input() override { return input_; }

  HashedPiece hash(const TreePiece& piece) override {
    require(piece.layers * piece.leaves <= input_.size(), ErrorCode::kInternal,
            "a piece of a tree is too large for its lane");
    std::vector<Fr> row(piece.layers * piece.leaves);
    for (size_t i = 0; i < row.size(); ++i) {
      const std::optional<Fr> value = fr_from_bytes(input_[i]);
      if (!value) return {.first_invalid = i};
      row[i] = *value;
    }
    if (piece.layers > 1) row = hash_columns(row, piece);
    rows_.clear();
    for (uint32_t height = 0; height <= piece.last_row; ++height) {
      if (height > 0) row = hash_row(row);
      if (height < piece.first_row) continue;
      for (const Fr& node : row) rows_.push_back(to_bytes(node));
    }
    return {.rows = rows_};
  }

 private:
  static std::vector<Fr> hash_columns(std::span<const Fr> labels, const TreePiece& piece) {
    const Poseidon& poseidon = Poseidon::get(piece.layers);
    std::vector<Fr> leaves(piece.leaves);
    std::vector<Fr> column(piece.layers);
    for (size_t i = 0; i < leaves.size(); ++i) {
      for (size_t layer = 0; layer < column.size(); ++layer) {
        column[layer] = labels[layer * piece.leaves + i];
      }
      leaves[i] = poseidon.hash(column);
    }
    return leaves;
  }

  static std::vector<Fr> hash_row(std::span<const Fr> row) {
    const Poseidon& poseidon = Poseidon::get(8);
    std::vector<Fr> parents(row.size() / 8);
    for (size_t i = 0; i < parents.size(); ++i) parents[i] = poseidon.hash(row.subspan(8 * i, 8));
    return parents;
  }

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
