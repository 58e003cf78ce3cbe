#include "cuda/memory/slicing.h"

#include "support/random.h"
#include "support/testing.h"

namespace cuzk::gpu {
namespace {

// Each of the two ranges must be covered once and in order.
void expect_cover(const std::vector<RangePair>& slices, const RangePair& whole, size_t longest) {
  std::array next = {whole[0].begin, whole[1].begin};
  for (const RangePair& slice : slices) {
    EXPECT_GT(slice[0].size() + slice[1].size(), 0);
    EXPECT_LE(slice[0].size() + slice[1].size(), longest);
    for (const size_t part : {0, 1}) {
      EXPECT_EQ(std::exchange(next.at(part), slice.at(part).end), slice.at(part).begin);
    }
  }
  EXPECT_THAT(next, testing::ElementsAre(whole[0].end, whole[1].end));
}

TEST(Slices, CoverEveryPointOnceWithinTheirLimits) {
  Random random(1);
  for (int round = 0; round < 2000; ++round) {
    const size_t hot = random() % 3 == 0 ? 0 : random() % 200;
    const size_t cold = random() % 3 == 0 ? 0 : random() % 200;
    const size_t longest = 1 + random() % 250;
    SCOPED_TRACE(concat(hot, " hot and ", cold, " cold, at most ", longest));
    const RangePair points = {Range{5, 5 + hot}, {5 + hot, 5 + hot + cold}};
    const Slicing slicing = Slicing::of(hot + cold, cold, longest);
    const std::vector<RangePair> slices = slicing.cut(points);
    expect_cover(slices, points, longest);
    for (const RangePair& slice : slices) EXPECT_LE(slice[1].size(), slicing.cold_length);
    EXPECT_LE(slices.size(), divide_up(hot + cold, longest) + (hot < longest ? 1 : 0));
    expect_cover(split_pair(points, longest), points, longest);
  }
}

TEST(Slices, SpreadTheColdPointsOverAllButTheFirst) {
  const std::vector<RangePair> slices = Slicing::of(100, 30, 25).cut({Range{0, 70}, {70, 100}});
  std::vector<size_t> cold;
  cold.reserve(slices.size());
  for (const RangePair& slice : slices) cold.push_back(slice[1].size());
  EXPECT_THAT(cold, testing::ElementsAre(0, 10, 10, 10));
}

}  // namespace
}  // namespace cuzk::gpu
