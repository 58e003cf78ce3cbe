#include "daemon/restart_rule.h"

#include "support/testing.h"

namespace cuzk {
namespace {

TEST(RestartRule, WaitsOnlyIfNoCardEverHadAJob) {
  for (const bool card_had_a_job : {true, false}) {
    RestartRule rule;
    const StageStarted task{{.stage = JobStage::kQuotient, .device = 0}};
    rule.note(card_had_a_job ? task : StageStarted{{.stage = JobStage::kWitness}});
    rule.note(DeviceLost{.devices_left = 1});
    EXPECT_FALSE(rule.is_due(std::chrono::hours(1)));
    rule.note(DeviceLost{.devices_left = 0});
    rule.note(task);  // This one is the CPU's.
    EXPECT_EQ(rule.is_due(std::chrono::seconds(1)), card_had_a_job);
    EXPECT_TRUE(rule.is_due(RestartRule::kLeastUptime));
  }
}

}  // namespace
}  // namespace cuzk
