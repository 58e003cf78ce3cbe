// How shelves get pinned memory, and take it from one another.
#include "cuda/memory/pinned_cache.h"

#include <future>

#include "cuda/runtime/emulated_cards.h"
#include "support/gate.h"
#include "support/gpu_fixture.h"

namespace cuzk::gpu {
namespace {

class Shelves : public GpuTest {
 protected:
  static constexpr size_t kSlabBytes = PinnedCache::kSlabBytes;
  static constexpr size_t kSlabBlocks = PinnedCache::kSlabBlocks;

  static void ones(size_t /*offset*/, std::span<uint8_t> block) { std::ranges::fill(block, 1); }

  const PinnedCache::ShelfName one_key{this, KeyVector::kH};
  const PinnedCache::ShelfName another_key{nullptr, KeyVector::kH};
};

TEST_F(Shelves, PinnedMemoryMovesOnlyFromAShelfThatIsIdle) {
  for (const bool is_idle : {false, true}) {
    PinnedCache cache(20 * PinnedCache::kBlockBytes, std::chrono::hours(is_idle ? 0 : 1));
    const auto first = cache.shelf_of(one_key, 100);
    const auto second = cache.shelf_of(another_key, 100);
    auto in_use = first->block(0, ones);
    EXPECT_EQ(in_use.get()[99], 1);
    EXPECT_FALSE(second->block(0, ones));
    in_use.reset();
    EXPECT_EQ(second->block(0, ones) != nullptr, is_idle);
    EXPECT_EQ(first->holds_from(0), !is_idle);
  }
}

TEST_F(Shelves, APinnedBlockWhoseReadFailedIsReadAgain) {
  PinnedCache cache(kSlabBytes, {});
  const auto shelf = cache.shelf_of(one_key, 100);
  const auto fails = [](size_t, std::span<uint8_t>) { fail(ErrorCode::kIo, "a bad disk"); };
  EXPECT_THAT([&] { shelf->block(0, fails); }, FailsWith(ErrorCode::kIo, "a bad disk"));
  EXPECT_FALSE(shelf->block(0, nullptr));
  const auto block = shelf->block(0, ones);
  ASSERT_TRUE(block);
  EXPECT_EQ(block.get()[99], 1);
}

TEST_F(Shelves, ASpareShelfYieldsAtOnceAndTakesNothingFromANeededOne) {
  for (const bool is_idle : {false, true}) {
    PinnedCache cache(kSlabBytes, std::chrono::hours(is_idle ? 0 : 1));
    const auto needed = cache.shelf_of(one_key, 100);
    const auto spare = cache.shelf_of({this, KeyVector::kB2}, 100, PinnedCache::Claim::kSpare);
    EXPECT_FALSE(spare->block(0, nullptr));
    EXPECT_TRUE(spare->block(0, ones));
    EXPECT_TRUE(spare->block(0, nullptr));
    EXPECT_TRUE(needed->block(0, ones));
    EXPECT_FALSE(spare->block(0, ones));
  }
}

TEST_F(Shelves, TheSlabsThatAShelfLosesAreNotNeighbours) {
  PinnedCache cache(3 * kSlabBytes, std::chrono::hours(1));
  PinnedCache::Shelf points(cache, 9 * kSlabBytes);
  for (const size_t slab : {0, 1, 8}) ASSERT_TRUE(points.block(slab * kSlabBlocks, ones));
  PinnedCache::Shelf values(cache, 2 * kSlabBytes);
  const std::array held = {values.scratch(0), values.scratch(1)};
  EXPECT_EQ(cache.used(), 3 * kSlabBytes);
  EXPECT_TRUE(points.block(kSlabBlocks, nullptr));
}

TEST_F(Shelves, PinningAheadTakesOneLaterSlabAndNoneBeyondTheEnd) {
  constexpr size_t kAhead = PinnedCache::kSlabsAhead;
  PinnedCache cache(2 * kSlabBytes, std::chrono::hours(1));
  PinnedCache::Shelf shelf(cache, kAhead * kSlabBytes + 100);
  shelf.pin_ahead_of(1);
  shelf.pin_ahead_of(kSlabBlocks);
  EXPECT_EQ(cache.used(), 0);
  shelf.pin_ahead_of(0);
  EXPECT_EQ(cache.used(), kSlabBytes);
  EXPECT_FALSE(shelf.holds_from(kAhead * kSlabBytes));
  EXPECT_TRUE(shelf.block(kAhead * kSlabBlocks, ones));
  EXPECT_EQ(cache.used(), kSlabBytes);
}

#ifdef CUZK_EMULATED
TEST_F(Shelves, AThreadThatPinsHoldsUpOnlyItsSlabWhichCountsAgainstTheLimit) {
  PinnedCache cache(2 * kSlabBytes, std::chrono::hours(1));
  PinnedCache::Shelf shelf(cache, 3 * kSlabBytes);
  Gate is_pinning;
  Gate may_pin;
  std::atomic<int> pins = 0;
  const EmulatedCards cards(nullptr);
  EmulatedCards::before_pinning([&](int /*ordinal*/) {
    if (pins++ > 0) return;
    is_pinning.open();
    may_pin.wait();
  });
  auto first = std::async(std::launch::async, [&] { return shelf.block(0, ones); });
  is_pinning.wait();
  auto second = std::async(std::launch::async, [&] { return shelf.block(1, ones); });
  EXPECT_TRUE(shelf.block(kSlabBlocks, ones));
  EXPECT_FALSE(shelf.block(2 * kSlabBlocks, ones));
  may_pin.open();
  const uint8_t* start = first.get().get();
  EXPECT_EQ(second.get().get(), start + PinnedCache::kBlockBytes);
  EXPECT_EQ(pins, 2);
}

TEST_F(Shelves, AFailureToPinOnlyPausesPinningAndNeverBlamesTheCard) {
  for (const ErrorCode code : {ErrorCode::kDevice, ErrorCode::kOutOfMemory}) {
    for (const bool pause_is_over : {false, true}) {
      PinnedCache cache(kSlabBytes, std::chrono::hours(1),
                        std::chrono::hours(pause_is_over ? 0 : 1));
      PinnedCache::Shelf shelf(cache, kSlabBytes);
      const EmulatedCards cards(nullptr);
      EmulatedCards::before_pinning([&](int /*ordinal*/) { fail(code, "no pages"); });
      EXPECT_FALSE(shelf.block(0, ones));
      EXPECT_THAT([&] { shelf.scratch(0); }, FailsWith(ErrorCode::kOutOfMemory, "no pages"));
      EXPECT_EQ(cache.used(), 0);
      EmulatedCards::before_pinning(nullptr);
      EXPECT_EQ(shelf.block(0, ones) != nullptr, pause_is_over);
    }
  }
}
#endif

}  // namespace
}  // namespace cuzk::gpu
