#include "daemon/setup.h"

#include "support/testing.h"

namespace cuzk {
namespace {

TEST(PageCache, MustHoldTheStreamedPointsBesideTheJobs) {
  constexpr uint64_t kGiB = uint64_t{1} << 30;
  EXPECT_THAT(lack_of_page_cache(41 * kGiB, 24 * kGiB).value_or(""),
              testing::ContainsRegex("41.0 GiB .* takes 45.0 GiB .* allows 24.0 GiB"));
  EXPECT_TRUE(lack_of_page_cache(41 * kGiB, 44 * kGiB));
  EXPECT_FALSE(lack_of_page_cache(41 * kGiB, 45 * kGiB));
  EXPECT_FALSE(lack_of_page_cache(0, kGiB));
}

}  // namespace
}  // namespace cuzk
