#include "cuda/cuda_tree_hasher.h"

#include <bit>

#include "cpu/cpu_tree_hasher.h"
#include "support/gpu_fixture.h"

namespace cuzk::gpu {
namespace {

class CardTrees : public GpuTest {
 protected:
  void SetUp() override {
    GpuTest::SetUp();
    if (!IsSkipped()) card = make_cuda_tree_hasher(0);
  }

  // A third of the nodes are extreme ones, whose bytes give the largest and the smallest sums.
  std::vector<StoredNode> some_nodes(size_t count) {
    StoredNode ones;
    ones.fill(0xff);
    ones.back() = 0x72;
    const std::array extremes = {StoredNode{}, ones, to_bytes(-Fr::one())};
    std::vector<StoredNode> nodes(count);
    for (StoredNode& node : nodes) {
      node = random() % 3 == 0 ? extremes[random() % 3] : to_bytes(random_fr(random));
    }
    return nodes;
  }

  static std::vector<StoredNode> rows_from(TreeHasher::Lane& lane, const TreePiece& piece,
                                           const std::vector<StoredNode>& input) {
    std::ranges::copy(input, lane.input().begin());
    const HashedPiece hashed = lane.hash(piece);
    EXPECT_EQ(hashed.first_invalid, std::nullopt);
    EXPECT_TRUE(std::ranges::equal(input, lane.input().first(input.size())));
    return {hashed.rows.begin(), hashed.rows.end()};
  }

  std::unique_ptr<TreeHasher> card;
};

TEST_F(CardTrees, EveryKindOfPieceEqualsTheCpus) {
  constexpr size_t kLeaves = kEmulated ? 64 : 1 << 15;
  const auto on_card = card->open_lane(11, kLeaves);
  const auto on_cpu = make_cpu_tree_hasher()->open_lane(11, kLeaves);
  for (const TreePiece& piece :
       {TreePiece{11, kLeaves, 0, 2}, TreePiece{2, kLeaves, 0, 1}, TreePiece{11, 33, 0, 0},
        TreePiece{1, kLeaves, 1, 2}, TreePiece{1, kLeaves, 2, 2}, TreePiece{1, 8, 1, 1}}) {
    const std::vector<StoredNode> input = some_nodes(piece.layers * piece.leaves);
    const std::vector<StoredNode> expected = rows_from(*on_cpu, piece, input);
    EXPECT_EQ(expected.size(), piece.nodes_in_rows(piece.first_row, piece.last_row + 1));
    EXPECT_TRUE(rows_from(*on_card, piece, input) == expected) << piece.layers << " layers";
  }
}

TEST_F(CardTrees, NamesTheFirstNodeThatIsNotInTheField) {
  for (const TreePiece& piece : {TreePiece{1, 64, 1, 2}, TreePiece{2, 32, 0, 1}}) {
    const auto lane = card->open_lane(piece.layers, piece.leaves);
    std::ranges::copy(some_nodes(64), lane->input().begin());
    lane->input()[63].fill(0xff);
    lane->input()[41] = std::bit_cast<StoredNode>(FrTraits::modulus());
    EXPECT_EQ(lane->hash(piece).first_invalid, 41);
    lane->input()[63] = lane->input()[41] = {};
    EXPECT_EQ(lane->hash(piece).first_invalid, std::nullopt);
  }
}

TEST_F(CardTrees, OpensNoLaneThatTheCardHasNoRoomFor) {
  EXPECT_EQ(card->open_lane(1, stream().card().memory().total / sizeof(StoredNode)), nullptr);
  EXPECT_NE(card->open_lane(1, 64), nullptr);
}

}  // namespace
}  // namespace cuzk::gpu
