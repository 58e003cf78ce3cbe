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

TEST(EventQueue, HoldsOnlySoManyBytesOfFailedRequestsForASlowSubscriber) {
  Gate release;
  std::vector<bool> had_request;
  const auto subscriber = [&](const Event& event) {
    release.wait();
    if (const auto* finished = std::get_if<JobFinished>(&event)) {
      had_request.push_back(finished->request != nullptr);
    }
  };
  EventQueue queue(subscriber, /*capacity=*/100, /*most_request_bytes=*/2500);
  const auto fail_job = [&](JobId id) {
    const Request request{.vanilla_proofs = {std::string(1000, 'x')}};
    queue.push(JobAccepted{id});
    queue.push(JobFinished{.result = {.id = id}, .request = std::make_shared<Request>(request)});
  };
  for (const JobId id : {1, 2, 3}) fail_job(id);
  release.open();
  ASSERT_TRUE(queue.flush(std::chrono::minutes(1)));
  fail_job(4);
  ASSERT_TRUE(queue.flush(std::chrono::minutes(1)));
  EXPECT_THAT(had_request, testing::ElementsAre(true, true, false, true));
}

}  // namespace
}  // namespace cuzk
