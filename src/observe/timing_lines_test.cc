#include "observe/timing_lines.h"

#include "support/testing.h"

namespace cuzk {
namespace {

TEST(TimingLines, GiveOurStagesUnderTheRustDaemonsNames) {
  StageTimes times;
  for (size_t i = 0; i < times.by_stage.size(); ++i) times.by_stage[i] = Milliseconds(1 << i);
  const auto lines = [&](StageOfJob at) {
    at.at = Milliseconds(5000);
    return timing_lines(StageFinished{at, Milliseconds(199.6), times});
  };
  EXPECT_EQ(
      lines({7, JobStage::kQuotient, 3, 1}),
      "TIMELINE,5000,GPU_END,7,worker=1,partition=3,gpu_ms=200\n"
      "CUZK_TIMING: gpu_tid=1 job=7 partition=3 ntt_msm_h_ms=14 upload_ms=1 gpu_total_ms=200\n");
  EXPECT_EQ(
      lines({7, JobStage::kSums, std::nullopt, 0}),
      "TIMELINE,5000,GPU_END,7,worker=0,gpu_ms=200\n"
      "CUZK_TIMING: gpu_tid=0 job=7 batch_add_ms=16 tail_msm_ms=32 b_g2_msm_ms=64 upload_ms=1 "
      "gpu_total_ms=200\n");
  EXPECT_EQ(lines({7, JobStage::kVerify}), "");
}

}  // namespace
}  // namespace cuzk
