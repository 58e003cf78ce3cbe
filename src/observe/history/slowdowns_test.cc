#include "observe/history/slowdowns.h"

#include <random>

#include "support/testing.h"

namespace cuzk {
namespace {

using News = SlowdownDetector::News;

// A machine's proofs of 3 s. Each has 3% of noise, all drift together by 1.5%, and one in thirty
// takes up to twice as long. The daemon is busy and idle by turns, and a proof takes 30% longer
// when it has company.
class Machine {
 public:
  explicit Machine(uint64_t seed) : random_(seed) {}

  News prove() {
    drift_ = 0.95 * drift_ + 0.0047 * normal_(random_);
    if (uniform_(random_) < 0.05) is_busy_ = !is_busy_;
    const double hiccup = uniform_(random_) < 1.0 / 30 ? 1 + uniform_(random_) : 1;
    const double peak = uniform_(random_) < share_of_second_peak ? 1.25 : 1;
    const double scale =
        std::exp(drift_ + 0.03 * normal_(random_)) * hiccup * peak * (is_busy_ ? 1.3 : 1);
    return detector.add({.ended = now += 10,
                         .times_ms = {{"work", scale * (3000 + extra_ms)},
                                      {"queue", 1e5 * uniform_(random_)},
                                      {"witness", scale * 500},
                                      {"quotient", scale * (2500 + extra_ms)},
                                      {"ntt", scale * (700 + extra_ms)},
                                      {"msm_h", scale * 1800}},
                         .had_company = is_busy_,
                         .conditions = conditions});
  }
  // The first news within so many proofs.
  News prove(size_t count) {
    for (size_t i = 0; i < count; ++i) {
      if (const News news = prove(); news != News::kNone) return news;
    }
    return News::kNone;
  }

  SlowdownDetector detector;
  Conditions conditions = {{"build", "old"}, {"key_tier", "hot"}};
  double extra_ms = 0;
  double share_of_second_peak = 0;
  double now = 0;

 private:
  std::mt19937_64 random_;
  std::normal_distribution<double> normal_;
  std::uniform_real_distribution<double> uniform_;
  double drift_ = 0;
  bool is_busy_ = false;
};

TEST(Slowdowns, FifteenPercentIsNamedWithinTenProofsAndEndsWithItsCause) {
  for (uint64_t seed = 0; seed < 20; ++seed) {
    SCOPED_TRACE(seed);
    Machine machine(seed);
    ASSERT_EQ(machine.prove(250), News::kNone);
    machine.extra_ms = 450;
    machine.conditions["build"] = "new";
    machine.conditions["a setting of the new build"] = "its default";
    ASSERT_EQ(machine.prove(10), News::kSlower);
    EXPECT_EQ(machine.detector.slowdown()->stage, "ntt");
    EXPECT_THAT(machine.detector.slowdown()->changes,
                testing::ElementsAre("build changed from old to new"));
    ASSERT_EQ(machine.prove(250), News::kNone);
    EXPECT_NEAR(machine.detector.slowdown().value().growth, 0.15, 0.08);
    machine.extra_ms = 0;
    EXPECT_EQ(machine.prove(50), News::kRecovered);
  }
}

TEST(Slowdowns, AThousandSteadyProofsRaiseNoAlarmEvenWithTwoPeaks) {
  for (uint64_t seed = 0; seed < 20; ++seed) {
    Machine machine(seed);
    machine.share_of_second_peak = seed % 2 == 0 ? 0 : 0.3;
    EXPECT_EQ(machine.prove(1000), News::kNone) << "seed " << seed;
  }
}

TEST(Slowdowns, ASpeedUpIsNoNewsAndADayOfSlownessBecomesTheUsual) {
  Machine machine(1);
  machine.prove(250);
  machine.extra_ms = -500;
  ASSERT_EQ(machine.prove(250), News::kNone);
  machine.extra_ms = 500;
  ASSERT_EQ(machine.prove(10), News::kSlower);
  EXPECT_THAT(machine.detector.slowdown()->text(),
              testing::ContainsRegex("% slower .* the stage ntt grew most; nothing that"));
  machine.now += 86400;
  EXPECT_EQ(machine.prove(), News::kAccepted);
  EXPECT_EQ(machine.prove(250), News::kNone);
  EXPECT_FALSE(machine.detector.slowdown());
}

TEST(WorkTime, CountsOverlappingStepsOnceAndNoWait) {
  const auto span = [](JobStage stage, double start, double time) {
    return JobSpan{.stage = stage, .start = Milliseconds(start), .time = Milliseconds(time)};
  };
  EXPECT_EQ(work_time({span(JobStage::kSums, 500, 40), span(JobStage::kRead, 0, 10),
                       span(JobStage::kKey, 10, 90), span(JobStage::kQueue, 100, 100),
                       span(JobStage::kWitness, 200, 30), span(JobStage::kQuotient, 210, 5),
                       span(JobStage::kQuotient, 220, 30)}),
            Milliseconds(100));
}

}  // namespace
}  // namespace cuzk
