#include "cuzk/sector_lists.h"

#include "filecoin/cid.h"
#include "support/refuses.h"

namespace cuzk {
namespace {

// Reads a list in which each $ stands for a sealed CID, and each % for the CID of some data.
std::vector<ListedCommitment> commitments_in(std::string_view pattern) {
  std::string text;
  for (const char each : pattern) {
    text += each == '$'   ? to_cid({7}, Commitment::kReplica)
            : each == '%' ? to_cid({7}, Commitment::kData)
                          : std::string(1, each);
  }
  return parse_commitments(text, "list");
}

TEST(SectorLists, CommitmentsAreReadAsPeopleSaveThem) {
  for (const char* text :
       {"3 $\n9 $", "\357\273\2773,$\r\n9,$\r\n", "3\t$\r9\t$\r",
        "sector;cid\n\"3\";\"$\"\n;\n09;$\n", "# two sectors\n$ 3 # one\n\n  s-t01000-9: $  \n",
        "3 d:% r:$\n9 | $ | proving\n"}) {
    const std::vector<ListedCommitment> listed = commitments_in(text);
    ASSERT_EQ(listed.size(), 2U) << text;
    EXPECT_EQ(listed[0].number, 3U);
    EXPECT_EQ(listed[1].number, 9U);
    EXPECT_EQ(listed[1].comm_r, Bytes32{7});
  }
  EXPECT_EQ(commitments_in("s-t01000-9 $")[0].miner, 1000U);
}

TEST(SectorLists, AnUnclearLineIsRefusedByItsNumber) {
  for (const auto& each : std::vector<std::pair<std::string, std::string>>{
           {"3 $\n1,234 $", "line 2: must hold one"},
           {"3\n9 $", "line 1: must hold one"},
           {"-3 $", "line 1: must hold one"},
           {"3 $\nnine", "line 2: has neither"},
           {"3 %", "line 1: is the CID of a data commitment"},
           {"3 $a", "is not the CID"},
           {"sector,cid\n", "has no line"}}) {
    EXPECT_THAT([&] { commitments_in(each.first); }, Refuses(each.second));
  }
}

TEST(SectorLists, NumbersAreDecimal) {
  EXPECT_THAT(parse_sector_numbers("010, 3,9,"), testing::ElementsAre(3, 9, 10));
  EXPECT_THAT([] { parse_sector_numbers("3,-9"); }, Refuses("\"-9\" is not a sector's number"));
  EXPECT_THAT([] { parse_sector_numbers(""); }, Refuses("names no sector"));
}

}  // namespace
}  // namespace cuzk
