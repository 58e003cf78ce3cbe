#include "cuda/cuda_tree_hasher.h"

#include <map>

#include "cuda/poseidon/hash.h"

namespace cuzk {
namespace gpu {
namespace {

static_assert(sizeof(StoredNode) == sizeof(Fr));

using PoseidonsByArity = std::map<uint32_t, CardPoseidon>;

// Returns null if there is no memory for it now.
template <class Made, class... Arguments>
std::unique_ptr<Made> make_if_room(const Arguments&... arguments) {
  try {
    return std::make_unique<Made>(arguments...);
  } catch (const Error& error) {
    if (error.code() != ErrorCode::kOutOfMemory) throw;
    return nullptr;
  }
}

// The card and the pinned memory are laid out alike: the input, and then the rows that are made
// from it. With one layer the input is itself row 0.
class CardLane final : public TreeHasher::Lane {
 public:
  CardLane(const Card& card, const PoseidonsByArity& poseidons, uint32_t layers, size_t leaves)
      : poseidons_(poseidons),
        input_nodes_(layers * leaves),
        stream_(card),
        on_card_(input_nodes_ + (layers > 1 ? leaves : 0) + leaves / 7 + 1),
        pinned_(allocate_pinned(on_card_.bytes())) {}

  std::span<StoredNode> input() override { return {on_host(), input_nodes_}; }

  HashedPiece hash(const TreePiece& piece) override {
    const size_t first_leaf = piece.layers > 1 ? piece.layers * piece.leaves : 0;
    const auto row_at = [&](uint32_t row) { return first_leaf + piece.nodes_in_rows(0, row); };
    // The word that names an invalid input follows the last row, so that one copy fetches both.
    const size_t end = row_at(piece.last_row + 1);
    require(end < on_card_.size(), ErrorCode::kInternal, "a piece of a tree is too long");
    Fr* nodes = on_card_.data();
    auto* invalid = reinterpret_cast<uint32_t*>(nodes + end);

    stream_.card().select();
    stream_.copy_bytes(nodes, on_host(), piece.layers * piece.leaves * sizeof(Fr));
    stream_.fill_bytes(invalid, 0xff, sizeof(Fr));
    if (piece.layers > 1) {
      poseidons_.at(piece.layers)
          .hash(stream_, {nodes, 1, static_cast<uint32_t>(piece.leaves)}, piece.leaves,
                nodes + first_leaf, invalid);
    }
    for (uint32_t row = 1; row <= piece.last_row; ++row) {
      poseidons_.at(8).hash(stream_, {nodes + row_at(row - 1), 8, 1}, piece.nodes_in_row(row),
                            nodes + row_at(row), invalid);
    }
    // A copy that waited in its queue for these kernels would hold up those of other lanes.
    stream_.wait();
    const size_t begin = row_at(piece.first_row);
    stream_.copy_bytes(on_host() + begin, nodes + begin, (end + 1 - begin) * sizeof(Fr));
    stream_.wait();
    const auto index = load_little_endian<uint32_t>(on_host()[end].data());
    return {{on_host() + begin, end - begin},
            index == ~0U ? std::nullopt : std::optional<size_t>(index)};
  }

 private:
  StoredNode* on_host() const { return static_cast<StoredNode*>(pinned_.get()); }

  const PoseidonsByArity& poseidons_;
  size_t input_nodes_;
  Stream stream_;
  Array<Fr> on_card_;
  std::shared_ptr<void> pinned_;
};

class CardTreeHasher final : public TreeHasher {
 public:
  explicit CardTreeHasher(const Card& card) : card_(card) {
    card.start();
    const Stream stream(card);
    const Array<Fr> scratch(2);
    stream.clear(scratch.data(), scratch.size());
    for (const uint32_t arity : {2, 8, 11}) {
      // The driver takes memory when a kernel first runs, and later there may be none.
      poseidons_.try_emplace(arity, stream, arity)
          .first->second.hash(stream, {scratch.data(), 0, 0}, 1, scratch.data() + 1, nullptr);
    }
    stream.wait();
  }

  std::unique_ptr<Lane> open_lane(uint32_t layers, size_t leaves) override {
    return make_if_room<CardLane>(card_, poseidons_, layers, leaves);
  }

 private:
  Card card_;
  PoseidonsByArity poseidons_;
};

}  // namespace
}  // namespace gpu

std::unique_ptr<TreeHasher> make_cuda_tree_hasher(int card) {
  return gpu::make_if_room<gpu::CardTreeHasher>(gpu::Card::find(card));
}

}  // namespace cuzk
