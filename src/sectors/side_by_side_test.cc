#include "sectors/side_by_side.h"

#include <atomic>
#include <future>

#include "base/system_failure.h"
#include "support/gate.h"
#include "support/manual_clock.h"
#include "support/testing.h"

namespace cuzk {
namespace {

using namespace std::chrono_literals;

using Read = std::function<SectorHashing(ReadWatch&)>;

std::vector<SectorOutcome> read_all(const std::vector<Read>& functions, const ReadLimits& limits,
                                    ThreadPool& pool, const Clock& clock = Clock::real()) {
  std::vector<SectorRead> reads;
  reads.reserve(functions.size());
  for (const Read& read : functions) reads.push_back({{}, read});
  return read_side_by_side(reads, limits, pool, clock);
}

std::string cause_of(const SectorOutcome& outcome) {
  return outcome.failure ? outcome.failure->cause : "";
}

SectorHashing giving(const std::string& element) {
  return [element] { return element; };
}

// Stands for a file on a mount that does not answer until `mount` is ready.
Read hung_read(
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
  static ManualClock clock;  // The abandoned reads outlive the test.
  // The time runs out once every sector either hangs or has been read.
  std::atomic<int> settled = 0;
  const auto settle = [&] {
    if (++settled == 12) clock.advance(2s);
  };
  // Each read that hangs outlasts our patience, and so makes room for the next.
  const auto hang = [&] {
    clock.advance(11ms);
    settle();
  };
  std::vector<Read> reads(12);
  for (int i = 0; i < 12; ++i) {
    const Read sound = [i, settle](ReadWatch&) -> SectorHashing {
      return [i, settle] {
        settle();
        return concat(i);
      };
    };
    reads[i] = i % 3 == 2 ? sound : hung_read(concat("/nfs/", i), answers, hang);
  }
  ThreadPool pool(2);
  const auto outcomes =
      read_all(reads, {.per_sector = 2s, .at_once = 2, .patience = 10ms}, pool, clock);
  mount.set_value();
  for (int i = 0; i < 12; ++i) {
    const std::string fault =
        concat("/nfs/", i, " was still being read after 2 s; its storage is hung or too slow");
    EXPECT_EQ(cause_of(outcomes[i]), i % 3 == 2 ? "" : fault);
    EXPECT_EQ(outcomes[i].element, i % 3 == 2 ? concat(i) : "");
  }
}

// The mount answers only once all five hang, so three must start while two fill every place.
TEST(SideBySide, SectorsBehindSilentOnesDoNotWaitForTheirLimit) {
  const auto mount = std::make_shared<std::promise<void>>();
  std::atomic<int> hanging = 0;
  const std::vector<Read> reads(5, hung_read("file", mount->get_future(), [&hanging, mount] {
                                  if (++hanging == 5) mount->set_value();
                                }));
  ThreadPool pool(1);
  for (const auto& outcome :
       read_all(reads, {.per_sector = 60s, .at_once = 2, .patience = 10ms}, pool)) {
    EXPECT_EQ(outcome.element, "late file");
  }
}

// Each call takes a minute. The pause gives the driver a turn, in which it might end the read.
TEST(SideBySide, AReadThatMakesProgressHasUntilTheEndOfAllReading) {
  static ManualClock clock;  // The abandoned read outlives the test.
  std::promise<void> test;
  const auto outcome_after = [ended = test.get_future().share()](int calls) {
    const Read crawling = [calls, ended](ReadWatch& watch) {
      for (int i = 0; i < calls; ++i) {
        const ReadWatch::Call call(watch, "file");
        clock.advance(1min);
        sleep_for(20ms, {});
      }
      if (calls > 10) ended.wait();
      return giving("read");
    };
    ThreadPool pool(1);
    return read_all({crawling}, {.per_sector = 2min, .in_all = 10min}, pool, clock)[0];
  };
  EXPECT_EQ(outcome_after(9).element, "read");
  EXPECT_THAT(cause_of(outcome_after(11)), testing::HasSubstr("hung or too slow"));
}

TEST(SideBySide, FilesOfAFormThatCannotBeProvedAreNotReadAgain) {
  ThreadPool pool(1);
  std::atomic<int> tries = 0;
  const Read odd = [&](ReadWatch&) -> SectorHashing {
    require(++tries > 1, ErrorCode::kInvalidInput, "it leaves out too many rows");
    return giving("read again");
  };
  const Read sound = [](ReadWatch&) { return giving("read"); };
  const auto outcomes = read_all({odd, sound}, {.asks_again = true}, pool);
  EXPECT_EQ(outcomes[0].failure.value().verdict, Verdict::kOurs);
  EXPECT_EQ(tries, 1);
}

TEST(SideBySide, ReadingStaysOnlyALittleAheadOfHashing) {
  std::atomic<int> unhashed = 0;
  int left = 50;
  const std::vector<Read> reads(left, [&](ReadWatch&) -> SectorHashing {
    ++unhashed;
    return [&] {
      // Hashing is the slower step, so reading gets as far ahead as it may.
      eventually([&] { return unhashed >= std::min(left, 3); });
      --left;
      return concat(unhashed--);
    };
  });
  ThreadPool pool(1);
  for (const auto& outcome : read_all(reads, {.at_once = 3, .patience = 60s}, pool)) {
    EXPECT_LE(std::stoi(outcome.element), 3);
  }
}

TEST(SideBySide, SlowHashingIsNoFault) {
  ManualClock clock;
  std::array<std::promise<void>, 2> ends;
  const std::array have_ended = {ends[0].get_future(), ends[1].get_future()};
  std::atomic<size_t> started = 0;
  const Read slow = [&](ReadWatch&) -> SectorHashing {
    ends.at(started++).set_value_at_thread_exit();
    return [&] {
      for (const std::future<void>& end : have_ended) end.wait();
      clock.advance(1h);
      return "slow";
    };
  };
  ThreadPool pool(1);
  for (const auto& outcome : read_all(std::vector(2, slow), {.per_sector = 1s}, pool, clock)) {
    EXPECT_EQ(outcome.element, "slow");
  }
}

TEST(SideBySide, DamageIsEvidenceAndIsNotReadAgain) {
  ThreadPool pool(2);
  std::atomic<int> tries = 0;
  const std::vector<Read> reads = {[&](ReadWatch&) -> SectorHashing {
    ++tries;
    return []() -> std::string { fail(ErrorCode::kIo, "damaged"); };
  }};
  const ReadFailure failure = read_all(reads, {.asks_again = true}, pool)[0].failure.value();
  EXPECT_EQ(failure.verdict, Verdict::kEvidence);
  EXPECT_EQ(failure.cause, "damaged");
  EXPECT_EQ(tries, 1);
}

TEST(SideBySide, AShortageOfDescriptorsOrAStaleHandleIsWaitedOut) {
  ThreadPool pool(2);
  std::array<std::atomic<int>, 40> tries{};
  std::vector<Read> reads(tries.size());
  for (size_t i = 0; i < tries.size(); ++i) {
    reads[i] = [&tries, i](ReadWatch&) {
      if (++tries.at(i) < 3) throw SystemFailure("not now", i % 2 == 0 ? EMFILE : ESTALE, "file");
      return giving("read");
    };
  }
  for (const auto& outcome : read_all(reads, {.asks_again = true}, pool)) {
    EXPECT_EQ(outcome.element, "read");
  }
}

TEST(SideBySide, AShortageThatNeverEndsFailsTheCallAndBlamesNoSector) {
  ThreadPool pool(1);
  ManualClock clock;
  const std::vector<Read> reads(1, [&](ReadWatch&) -> SectorHashing {
    return [&]() -> std::string {
      clock.advance(4min);
      throw std::bad_alloc();
    };
  });
  const std::jthread ticking([&](const std::stop_token& stop) {
    while (sleep_for(1ms, stop)) clock.advance(1ms);
  });
  const ReadLimits limits{.asks_again = true};
  EXPECT_THAT([&] { read_all(reads, limits, pool, clock); },
              FailsWith(ErrorCode::kIo, "not the storage's: std::bad_alloc"));
}

}  // namespace
}  // namespace cuzk
