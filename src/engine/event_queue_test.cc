#include "engine/event_queue.h"

#include "support/gate.h"
#include "support/testing.h"

namespace cuzk {
namespace {

TEST(EventQueue, WhenFullDropsNewJobsWholeAndStillEndsThoseThatItTold) {
  Gate stuck;
  Gate release;
  std::vector<size_t> seen;
  const auto subscriber = [&](const Event& event) {
    stuck.open();
    release.wait();
    seen.push_back(event.index());
  };
  EventQueue queue(subscriber, /*capacity=*/1);
  queue.push(Preloaded{});
  stuck.wait();
  for (const JobId id : {1, 2}) queue.push(JobAccepted{id});
  for (const JobId id : {1, 2}) {
    queue.push(JobRead{id});
    queue.push(JobNoted{id});
    queue.push(JobFinished{{.id = id}});
  }
  queue.push(KeyEvicted{});
  queue.push(DeviceLost{});
  EXPECT_FALSE(queue.flush({}));
  release.open();
  ASSERT_TRUE(queue.flush(std::chrono::minutes(1)));
  const auto type = [](const Event& event) { return event.index(); };
  EXPECT_THAT(seen, testing::ElementsAre(type(Preloaded{}), type(JobAccepted{}), type(JobRead{}),
                                         type(JobFinished{}), type(DeviceLost{})));
  EXPECT_EQ(queue.dropped(), 6);
}

}  // namespace
}  // namespace cuzk
