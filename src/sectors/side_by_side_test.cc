#include "sectors/side_by_side.h"

#include <atomic>
#include <future>

#include "support/gate.h"
#include "support/manual_clock.h"
#include "support/testing.h"

namespace cuzk {
namespace {

using namespace std::chrono_literals;

SectorHashing giving(const std::string& element) {
  return [element] { return element; };
}

// Stands for a file on a mount that does not answer until `mount` is ready.
SectorRead hung_read(
    const std::string& file, const std::shared_future<void>& mount,
    const std::function<void()>& on_hanging = [] {}) {
  return [file, mount, on_hanging](ReadWatch& watch) {
    { const ReadWatch::Call earlier(watch, "p_aux"); }
    const ReadWatch::Call call(watch, file);
    on_hanging();
    mount.wait();
    return giving("late " + file);
  };
}

TEST(SideBySide, AHungMountCostsOnlyItsOwnSectors) {
  std::promise<void> mount;
  const std::shared_future<void> answers = mount.get_future();
  // The time runs out once every sector either hangs or has been read.
  ManualClock clock;
  std::atomic<int> settled = 0;
  const auto settle = [&] {
    if (++settled == 12) clock.advance(2s);
  };
  std::vector<SectorRead> reads(12);
  for (int i = 0; i < 12; ++i) {
    const SectorRead sound = [i, settle](ReadWatch&) -> SectorHashing {
      return [i, settle] {
        settle();
        return concat(i);
      };
    };
    reads[i] = i % 3 == 2 ? sound : hung_read(concat("/nfs/", i), answers, settle);
  }
  ThreadPool pool(2);
  const auto outcomes =
      read_side_by_side(reads, {.per_sector = 2s, .at_once = 2, .patience = 10ms}, pool, clock);
  mount.set_value();
  for (int i = 0; i < 12; ++i) {
    const std::string fault =
        concat("/nfs/", i, " was still being read after 2 s; its storage is hung or too slow");
    EXPECT_EQ(outcomes[i].fault, i % 3 == 2 ? "" : fault);
    EXPECT_EQ(outcomes[i].element, i % 3 == 2 ? concat(i) : "");
  }
}

// Only the last sector releases the others, so it must start while they fill every place.
TEST(SideBySide, SectorsBehindSilentOnesDoNotWaitForTheirLimit) {
  const auto mount = std::make_shared<std::promise<void>>();
  std::vector<SectorRead> reads(4, hung_read("file", mount->get_future()));
  reads.emplace_back([mount](ReadWatch&) {
    mount->set_value();
    return giving("last");
  });
  ThreadPool pool(1);
  const auto outcomes =
      read_side_by_side(reads, {.per_sector = 60s, .at_once = 2, .patience = 10ms}, pool);
  for (int i = 0; i < 4; ++i) EXPECT_EQ(outcomes[i].element, "late file");
}

TEST(SideBySide, ReadingStaysOnlyALittleAheadOfHashing) {
  std::atomic<int> unhashed = 0;
  int left = 50;
  const std::vector<SectorRead> reads(left, [&](ReadWatch&) -> SectorHashing {
    ++unhashed;
    return [&] {
      // Hashing is the slower step, so reading gets as far ahead as it may.
      eventually([&] { return unhashed >= std::min(left, 3); });
      --left;
      return concat(unhashed--);
    };
  });
  ThreadPool pool(1);
  for (const auto& outcome : read_side_by_side(reads, {.at_once = 3, .patience = 60s}, pool)) {
    EXPECT_LE(std::stoi(outcome.element), 3);
  }
}

TEST(SideBySide, SlowHashingIsNoFault) {
  ManualClock clock;
  std::array<std::promise<void>, 2> ends;
  const std::array have_ended = {ends[0].get_future(), ends[1].get_future()};
  std::atomic<size_t> started = 0;
  const SectorRead slow = [&](ReadWatch&) -> SectorHashing {
    ends.at(started++).set_value_at_thread_exit();
    return [&] {
      for (const std::future<void>& end : have_ended) end.wait();
      clock.advance(1h);
      return "slow";
    };
  };
  ThreadPool pool(1);
  for (const auto& outcome :
       read_side_by_side(std::vector(2, slow), {.per_sector = 1s}, pool, clock)) {
    EXPECT_EQ(outcome.element, "slow");
  }
}

TEST(SideBySide, OnlyAnErrorIsASectorsFault) {
  ThreadPool pool(2);
  std::vector<SectorRead> reads = {
      [](ReadWatch&) -> SectorHashing { fail(ErrorCode::kIo, "unreadable"); },
      [](ReadWatch&) -> SectorHashing {
        return []() -> std::string { fail(ErrorCode::kIo, "damaged"); };
      }};
  const auto outcomes = read_side_by_side(reads, {}, pool);
  EXPECT_EQ(outcomes[0].fault, "unreadable");
  EXPECT_EQ(outcomes[1].fault, "damaged");
  reads.emplace_back([](ReadWatch&) -> SectorHashing { throw std::bad_alloc(); });
  EXPECT_THROW(read_side_by_side(reads, {}, pool), std::bad_alloc);
}

}  // namespace
}  // namespace cuzk
