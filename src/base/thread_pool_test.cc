#include "base/thread_pool.h"

#include <atomic>

#include "support/gate.h"
#include "support/testing.h"

namespace cuzk {
namespace {

TEST(ThreadPool, RunsEveryItemOfNestedLoopsOnce) {
  ThreadPool pool(4);
  std::vector<std::atomic<int>> calls(1000);
  pool.for_ranges(calls.size(), 33, [&](Range range) {
    pool.for_each(range.size(), [&](size_t i) { ++calls[range.begin + i]; });
  });
  for (const auto& count : calls) EXPECT_EQ(count, 1);
}

TEST(ThreadPool, RethrowsTheLowestFailure) {
  ThreadPool pool(4);
  const auto body = [](size_t i) { require(i < 17, ErrorCode::kInternal, "item ", i, "."); };
  for (int round = 0; round < 200; ++round) {
    EXPECT_THAT([&] { pool.for_each(100, body); }, FailsWith(ErrorCode::kInternal, "item 17."));
  }
}

TEST(ThreadPool, AThreadLeavesAnOlderLoopForAnUrgentOne) {
  ThreadPool pool(2);
  std::array<Gate, 2> old_started;
  Gate urgent_started;
  Gate helped;
  // Items 0 and 1 hold the old loop's caller and the pool's thread. Then only the latter goes on.
  const std::jthread old_caller([&] {
    pool.for_each(3, [&](size_t i) {
      if (i < 2) old_started.at(i).open();
      (i == 1 ? urgent_started : helped).wait();
    });
  });
  for (Gate& gate : old_started) gate.wait();
  const ThreadPool::Urgency urgency(true);
  EXPECT_NO_THROW(pool.for_each(2, [&](size_t i) {
    (i == 0 ? urgent_started : helped).open();
    helped.wait();
  }));
}

}  // namespace
}  // namespace cuzk
