// The expected values were read from inputs that the official library made and verified.
#include "filecoin/challenges.h"

#include "base/hash.h"
#include "filecoin/graph.h"
#include "support/random.h"
#include "support/testing.h"

namespace cuzk {
namespace {

using testing::ElementsAre;

Bytes32 bytes(std::string_view hex) {
  const Bytes decoded = from_hex(hex).value_or(Bytes{});
  Bytes32 result{};
  std::ranges::copy(decoded, result.begin());
  return result;
}

Fr scalar(std::string_view hex) { return fr_from_bytes(bytes(hex)).value_or(Fr{}); }
ProofType seal(uint64_t number) { return proof_type(ProofKind::kPorep, number); }

constexpr std::string_view kSeed =
    "12c909099f59de66c46e060d3196158a46ea72281f91ec05d93b82c17e47e910";

std::string digest_of_all_parents(uint64_t seal_number) {
  const Graph graph(seal(seal_number));
  std::string table;
  for (uint64_t node = 0; node < 64; ++node) {
    for (const uint64_t parent : graph.parents(node)) {
      table += as_text(little_endian(static_cast<uint32_t>(parent)));
    }
  }
  return to_hex(sha256({as_bytes(table)}));
}

TEST(Graph, WholeSmallGraphsHaveThePublishedDigests) {
  EXPECT_THAT((std::array{digest_of_all_parents(0), digest_of_all_parents(5)}),
              testing::UnorderedElementsAre(
                  "3da49221e2ed55371b86d0bf3d6526fcf128af61bed904f966428db1b531750d",
                  "840057702eea7652cf97e04306c30fe57174714d90de156a25eddd6075c25b97"));
}

TEST(Graph, TheFirstVersionTruncatesAndPutsThePredecessorLast) {
  EXPECT_THAT(
      Graph(seal(3)).parents(561080269),
      ElementsAre(188071585, 560658200, 558197983, 468655576, 561073883, 561080268, 50611289,
                  228323259, 217751780, 465893777, 485990244, 41799559, 173379351, 111171839));
  EXPECT_THAT(
      Graph(seal(9)).parents(2102145486),
      ElementsAre(2102145485, 1377741265, 2095475293, 700200608, 2102145464, 991098216, 161747312,
                  1846141254, 260507006, 1763119796, 2046705623, 601257746, 605664854, 505832580));
}

TEST(Challenges, InteractivePorep) {
  const Fr id =
      replica_id_of(seal(9), 2475196, 110494,
                    bytes("c67d3e96a7e5007c110ede34dec579a5b94256d018e6956445b516b92be50565"),
                    scalar("f8bf702abf1fcf8b06a89bdd5b739b9bbe581ad0da8babba78cbed16e7817c15"));
  EXPECT_EQ(id, scalar("0a9765a1dc5972901460ebed51dfcd79dd3ce965fcc96b49f269cfb41d08850f"));
  std::vector<uint64_t> nodes = porep_challenges(seal(9), id, {}, bytes(kSeed), 9);
  ASSERT_EQ(nodes.size(), 18);
  nodes.resize(3);
  EXPECT_THAT(nodes, ElementsAre(2102145486, 793353234, 1915514345));
}

TEST(Challenges, SyntheticPorep) {
  const Fr id = scalar("ba5fe637f604425d97d71b18087c5818f66bd1c7f5878c3c724d0dffa931132c");
  const Fr comm_r = scalar("4281286faef2832cdc4e8ad3538cf120b3341e5dd092ca7693c80fc97da9be18");
  EXPECT_THAT(porep_challenges(seal(10), id, comm_r, bytes(kSeed), 0), ElementsAre(21, 18));
  // This case has the largest pool of synthetic challenges, and uses the last partition.
  EXPECT_THAT(porep_challenges(seal(13), id, comm_r, bytes(kSeed), 9),
              testing::IsSupersetOf({723626739, 368447904, 1060690819}));
}

TEST(Challenges, OnlyTheOlderWindowPostsDependOnThePosition) {
  const auto challenges = [](uint64_t number, uint32_t partition, size_t position) {
    return post_challenges(proof_type(ProofKind::kWindow, number), bytes(kSeed), 7, partition,
                           position);
  };
  EXPECT_EQ(challenges(13, 4, 5), challenges(13, 0, 0));
  EXPECT_EQ(challenges(8, 0, 0), challenges(13, 0, 0));
  EXPECT_NE(challenges(8, 0, 1), challenges(8, 0, 0));
  EXPECT_EQ(challenges(8, 1, 0), challenges(8, 0, 2349));
}

}  // namespace
}  // namespace cuzk
