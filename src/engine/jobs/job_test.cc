#include "engine/jobs/job.h"

#include "support/testing.h"

namespace cuzk {
namespace {

TEST(JobStates, AnIllegalMoveIsRefused) {
  Job job({Priority::kNormal, 7}, ProofKind::kPorep, 0);
  EXPECT_THAT([&] { job.move_to(JobState::kProving); },
              FailsWith(ErrorCode::kInternal, "job 7 cannot go from arriving to proving"));
  job.move_to(JobState::kEnded);
  EXPECT_THAT([&] { job.move_to(JobState::kEnded); },
              FailsWith(ErrorCode::kInternal, "from ended"));
}

}  // namespace
}  // namespace cuzk
