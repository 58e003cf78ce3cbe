#include "prover/blame.h"

#include "math/curve.h"
#include "support/testing.h"

namespace cuzk {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

// The first half of the results is the first try. The right values are zero, and result i came from
// device i.
Blame blame_for(const std::vector<uint64_t>& results) {
  std::array<TaskShares, 2> tries;
  for (size_t i = 0; i < results.size(); ++i) {
    const G1 point = multiply(generator<Fp>(), Fr::from(results[i]));
    tries.at(2 * i / results.size()).push_back({{.l = point}, i});
  }
  return assign_blame(tries[0], tries[1], [](const Sums& total) { return total == Sums(); });
}

TEST(Blame, FallsOnEachDeviceThatDiffersFromAMixThatVerifies) {
  EXPECT_THAT(blame_for({1, 0, 0, 0}).suspects, ElementsAre(0));
  EXPECT_THAT(blame_for({0, 1, 0, 0}).suspects, ElementsAre(1));
  EXPECT_THAT(blame_for({1, 0, 0, 1}).suspects, ElementsAre(0, 3));
  EXPECT_THAT(blame_for({0, 1, 1, 0}).suspects, ElementsAre(1, 2));
  EXPECT_TRUE(blame_for({0, 1, 1, 0}).is_proved);
}

TEST(Blame, FindsTheRightMixOfAQuotientAndThreeRanges) {
  const Blame blame = blame_for({0, 1, 0, 1, 1, 0, 1, 0});
  EXPECT_TRUE(blame.is_proved);
  EXPECT_THAT(blame.suspects, ElementsAre(1, 3, 4, 6));
}

TEST(Blame, WithoutAProofFallsOnADeviceOnlyIfTheTriesDiffer) {
  EXPECT_FALSE(blame_for({1, 0, 1, 0}).is_proved);
  EXPECT_THAT(blame_for({1, 0, 1, 0}).suspects, IsEmpty());
  EXPECT_FALSE(blame_for({1, 0, 2, 0}).is_proved);
  EXPECT_THAT(blame_for({1, 0, 2, 0}).suspects, ElementsAre(0));
}

}  // namespace
}  // namespace cuzk
