#include "filecoin/sectors/side_by_side.h"

#include <atomic>
#include <future>

#include "support/testing.h"

namespace cuzk {
namespace {

using namespace std::chrono_literals;

SectorHashing giving(const std::string& element) {
  return [element] { return element; };
}

SectorRead sound_read(const std::string& element) {
  return [element](ReadWatch&) { return giving(element); };
}

// Stands for a file on a mount that does not answer until `mount` is ready.
SectorRead hung_read(const std::string& file, const std::shared_future<void>& mount) {
  return [file, mount](ReadWatch& watch) {
    { const ReadWatch::Call earlier(watch, "p_aux"); }
    const ReadWatch::Call call(watch, file);
    mount.wait();
    return giving("late " + file);
  };
}

TEST(SideBySide, AHungMountCostsOnlyItsOwnSectors) {
  std::promise<void> mount;
  const std::shared_future<void> answers = mount.get_future();
  std::vector<SectorRead> reads(12);
  for (int i = 0; i < 12; ++i) {
    reads[i] = i % 3 == 2 ? sound_read(concat(i)) : hung_read(concat("/nfs/", i), answers);
  }
  ThreadPool pool(2);
  const auto outcomes =
      read_side_by_side(reads, {.per_sector = 2s, .at_once = 2, .patience = 10ms}, pool);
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
  const auto unhashed = std::make_shared<std::atomic<int>>(0);
  const std::vector<SectorRead> reads(50, [unhashed](ReadWatch&) -> SectorHashing {
    ++*unhashed;
    return [unhashed] {
      std::this_thread::sleep_for(1ms);
      return concat((*unhashed)--);
    };
  });
  ThreadPool pool(1);
  for (const auto& outcome : read_side_by_side(reads, {.at_once = 3, .patience = 60s}, pool)) {
    EXPECT_LE(std::stoi(outcome.element), 3);
  }
}

TEST(SideBySide, SlowHashingIsNoFault) {
  const SectorRead slow = [](ReadWatch&) -> SectorHashing {
    return [] {
      std::this_thread::sleep_for(1100ms);
      return "slow";
    };
  };
  ThreadPool pool(1);
  for (const auto& outcome : read_side_by_side(std::vector(2, slow), {.per_sector = 1s}, pool)) {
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
