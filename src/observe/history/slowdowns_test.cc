#include "observe/history/slowdowns.h"

#include <random>

#include "support/testing.h"

namespace cuzk {
namespace {

using News = SlowdownDetector::News;

// Simulates a machine's proofs of 3 s. Each has 3% of noise, all drift together by 1.5%, and one in
// thirty takes up to twice as long. The daemon is busy and idle by turns, and a proof takes 30%
// longer when it has company.
class Machine {
 public:
  explicit Machine(uint64_t seed) : random_(seed) {}

  News prove() {
    drift_ = 0.95 * drift_ + 0.0047 * normal_(random_);
    if (uniform_(random_) < 0.05) is_busy_ = !is_busy_;
    const double hiccup = uniform_(random_) < 1.0 / 30 ? 1 + uniform_(random_) : 1;
    const double peak = uniform_(random_) < share_of_second_peak ? 1.25 : 1;
    const double scale =
        std::exp(drift_ + noise * normal_(random_)) * hiccup * peak * (is_busy_ ? 1.3 : 1);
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
  // Returns the first news within so many proofs.
  News prove(size_t count) {
    for (size_t i = 0; i < count; ++i) {
      if (const News news = prove(); news != News::kNone) return news;
    }
    return News::kNone;
  }

  SlowdownDetector detector;
  Conditions conditions = {{"build", "old"}, {"key_tier", "hot"}};
  double noise = 0.03;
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

TEST(Slowdowns, AreNamedAmidMoreNoiseAndTwoPeaks) {
  struct Case {
    double noise;
    double share_of_second_peak;
    double extra_ms;
    size_t proofs;
  };
  // In the fourth case the quicker peak moves to where the slower one was.
  for (const Case& one :
       {Case{0.05, 0, 450, 20}, Case{0.03, 0.1, 450, 12}, Case{0.03, 0.3, 450, 15},
        Case{0.03, 0.3, 750, 40}, Case{0.03, 0.3, 6000, 10}}) {
    for (uint64_t seed = 0; seed < 10; ++seed) {
      SCOPED_TRACE(concat(one.noise, ' ', one.share_of_second_peak, ' ', one.extra_ms, ' ', seed));
      Machine machine(seed);
      machine.noise = one.noise;
      machine.share_of_second_peak = one.share_of_second_peak;
      ASSERT_EQ(machine.prove(250), News::kNone);
      machine.extra_ms = one.extra_ms;
      ASSERT_EQ(machine.prove(one.proofs), News::kSlower);
      EXPECT_EQ(machine.detector.slowdown()->stage, "ntt");
      EXPECT_EQ(machine.prove(20), News::kNone);
    }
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

TEST(Slowdowns, ALongBusySpellDoesNotDisplaceTheProofsThatRanAlone) {
  SlowdownDetector detector;
  const auto prove = [&](size_t count, double ms, bool had_company, const char* build) {
    for (size_t i = 0; i < count; ++i) {
      detector.add({.times_ms = {{"work", ms}},
                    .had_company = had_company,
                    .conditions = {{"build", build}}});
    }
  };
  prove(30, 1000, /*had_company=*/false, "old");
  prove(300, 1300, /*had_company=*/true, "new");
  prove(10, 1200, /*had_company=*/false, "new");
  EXPECT_THAT(detector.slowdown().value().changes,
              testing::ElementsAre("build changed from old to new"));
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
