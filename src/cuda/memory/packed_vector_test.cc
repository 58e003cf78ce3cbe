#include "cuda/memory/packed_vector.h"

#include "support/gpu_fixture.h"

namespace cuzk::gpu {
namespace {

class PackedVectors : public GpuTest {
 protected:
  // Returns the bytes that crossed the link.
  uint64_t expect_every_combination(const std::vector<Fr>& kept, size_t on_card) {
    using enum PackedVector::Combine;
    LinkLimit no_limit(0);
    Link link(no_limit);
    PinnedCache::Shelf host(pinned, kept.size() * sizeof(Fr));
    const Array<uint8_t> arena(PackedVector::bytes_for(kept.size(), on_card));
    PackedVector packed(stream(), link, Workspace(arena), kept.size(), host);
    const Array<Fr> source(stream(), kept);
    packed.pack(source.data());
    const uint64_t packing = link.moved();
    const std::vector<Fr> values = random_frs(random, kept.size());
    for (const auto how : {kAdd, kTimes, kSubtractFrom}) {
      const Array<Fr> data(stream(), values);
      packed.combine_into(data.data(), how);
      std::vector<Fr> expected(values.size());
      for (size_t i = 0; i < values.size(); ++i) {
        expected[i] = how == kAdd     ? values[i] + kept[i]
                      : how == kTimes ? values[i] * kept[i]
                                      : kept[i] - values[i];
      }
      EXPECT_TRUE(download(data) == expected) << on_card << " of " << kept.size() << " on the card";
    }
    return packing;
  }

  PinnedCache pinned{0, std::chrono::hours(1)};
};

TEST_F(PackedVectors, SendOnlyWhatIsNotZeroAndDoesNotFitToTheHost) {
  // The largest spans two slabs of pinned memory.
  for (const size_t length : {8, 64, 1024, kEmulated ? 16384 : 1 << 23}) {
    std::vector<Fr> kept = random_frs(random, length);
    size_t zeros = 0;
    for (Fr& value : kept) {
      if (random() % 2 == 0) value = {}, ++zeros;
    }
    EXPECT_EQ(expect_every_combination(kept, 0), (length - zeros) * sizeof(Fr));
    EXPECT_EQ(expect_every_combination(kept, length - zeros), 0);
    expect_every_combination(kept, length / 4);
    EXPECT_EQ(expect_every_combination(std::vector<Fr>(length), 0), 0);
  }
}

TEST_F(PackedVectors, TakePinnedMemoryFromPointsBeforeTheyPassTheLimit) {
  PinnedCache cache(PinnedCache::kSlabBytes, std::chrono::hours(1));
  const auto points = cache.shelf_of({this, KeyVector::kH}, 100);
  points->block(0, [](size_t /*offset*/, std::span<uint8_t> /*block*/) {});
  PinnedCache::Shelf waiting(cache, 2 * PinnedCache::kSlabBytes);
  const auto first = waiting.scratch(0);
  EXPECT_FALSE(points->holds_from(0));
  EXPECT_EQ(cache.used(), PinnedCache::kSlabBytes);
  EXPECT_NE(waiting.scratch(1), first);
  EXPECT_EQ(cache.used(), 2 * PinnedCache::kSlabBytes);
}

TEST(LinkLimits, MakeCopiesQueueButSaveNoIdleTime) {
  using std::chrono::seconds;
  const LinkLimit::Clock::time_point start = LinkLimit::Clock::now();
  LinkLimit limit(1000);
  EXPECT_EQ(limit.book(2000, start), start + seconds(2));
  EXPECT_EQ(limit.book(1000, start), start + seconds(3));
  EXPECT_EQ(limit.book(1000, start + seconds(10)), start + seconds(11));
  EXPECT_EQ(LinkLimit(0).book(1000, start), start);
}

}  // namespace
}  // namespace cuzk::gpu
