#include "base/bitmap.h"

#include <random>

#include "support/testing.h"

namespace cuzk {
namespace {

TEST(RankedSet, AgreesWithAListOfItsMembers) {
  std::mt19937 random(1);
  Bitmap part;
  std::vector<size_t> members;
  for (size_t i = 0; i < 603; ++i) {
    if (random() % 3 != 0 || (i > 200 && i < 400)) continue;
    part.insert(i);
    members.push_back(i + 37);
  }
  Bitmap shifted;
  shifted.insert_all(part, 37);
  const RankedSet set(shifted, 640);
  ASSERT_EQ(set.size(), members.size());
  for (size_t rank = 0; rank < members.size(); ++rank) {
    EXPECT_TRUE(set.contains(members[rank]));
    EXPECT_EQ(set.rank(members[rank]), rank);
    EXPECT_EQ(set.select(rank), members[rank]);
  }
  EXPECT_EQ(set.select(members.size()), 640);
}

}  // namespace
}  // namespace cuzk
