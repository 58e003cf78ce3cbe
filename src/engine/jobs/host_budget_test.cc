#include "engine/jobs/host_budget.h"

#include <future>
#include <thread>

#include "support/testing.h"

namespace cuzk {
namespace {

using Share = HostBudget::Share;
using enum ProofKind;

Rank job(JobId id) { return {Priority::kNormal, id}; }

// Whether the job is still waiting for room after a while. It is then stopped.
bool has_to_wait(Share& share, uint64_t bytes) {
  const std::stop_source stop;
  auto adding =
      std::async(std::launch::async, [&] { share.add_witnesses(bytes, stop.get_token()); });
  adding.wait_for(std::chrono::milliseconds(50));
  stop.request_stop();
  return testing::Value([&] { adding.get(); }, FailsWith(ErrorCode::kCancelled, "cancelled"));
}

TEST(Budget, SealingWaitsForRoomAndCountsWaitingRequests) {
  HostBudget budget(400);
  Share running(budget, kPorep, job(1), 10);
  running.add_witnesses(140, {});
  Share next(budget, kSnap, job(2), 10);
  EXPECT_TRUE(has_to_wait(next, 141));
  std::optional<Share> waiting(std::in_place, budget, kPorep, job(3), 1);
  EXPECT_TRUE(has_to_wait(next, 140));
  const std::jthread leaver([&] { waiting.reset(); });
  next.add_witnesses(140, {});
}

TEST(Budget, TheFirstOfEachLineGoesOnHoweverFullItIs) {
  HostBudget budget(400);
  Share sealing(budget, kPorep, job(1), 10);
  Share window(budget, kWindow, job(2), 10);
  Share second_window(budget, kWindow, job(3), 10);
  Share winning(budget, kWinning, job(4), 1000);
  for (Share* first : {&sealing, &window, &winning}) first->add_witnesses(100, {});
  EXPECT_TRUE(has_to_wait(second_window, 1));
}

}  // namespace
}  // namespace cuzk
