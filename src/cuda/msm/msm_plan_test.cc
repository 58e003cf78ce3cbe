// What the planners would do on the cards that operators own.
#include "cuda/msm/msm.h"
#include "cuda/msm/tuner.h"
#include "cuda/setup/profiler.h"
#include "support/gpu_fixture.h"
#include "support/known_cards.h"

namespace cuzk::gpu {
namespace {

constexpr size_t kGiB = size_t{1} << 30;
constexpr MsmProblem kPorepH{.scalars = 130'278'869, .density = 0.7};
constexpr MsmProblem kWindowB{.scalars = 126'902'376, .density = 0.72, .in_g2 = true};
constexpr MsmProblem kPorepA{.scalars = 1'700'000, .batch = 10, .bit_entries = 129'753'620};
constexpr MsmProblem kWinningL{.scalars = 375'210};

class Plans : public GpuTest {
 protected:
  BytesOfPlan bytes_in(const MsmProblem& problem) const {
    return std::bind_front(problem.in_g2 ? Msm<Fp2>::bytes_of : Msm<Fp>::bytes_of,
                           std::cref(stream()));
  }
  MsmPlan best(const MsmProblem& problem, const CardProfile& card, size_t memory) const {
    return rank_plans(problem, card, memory, bytes_in(problem))[0];
  }
};

TEST_F(Plans, FitTheirMemoryAndAreNeverSlowerWithMore) {
  for (const KnownCard& card : kKnownCards) {
    for (const MsmProblem& problem : {kPorepH, kWindowB, kPorepA, kWinningL}) {
      double before = INFINITY;
      for (size_t memory = kGiB / 2; memory < card.memory_gib * kGiB; memory += memory / 2) {
        const MsmPlan plan = best(problem, card.profile(), memory);
        const double seconds = seconds_for(problem, plan, card.profile());
        ASSERT_LE(bytes_in(problem)(plan), memory) << card.name;
        ASSERT_LE(seconds, before) << card.name << " in " << format_bytes(memory);
        before = seconds;
      }
    }
  }
}

TEST_F(Plans, UseResiduesOnlyInAGroupWhereTheyWereMeasuredToGain) {
  CardProfile card = kKnownCards[0].profile();
  const MsmPlan unmeasured = best(kWindowB, card, 8 * kGiB);
  const double seconds = seconds_for(kWindowB, unmeasured, card);
  EXPECT_EQ(card.arithmetic(/*in_g2=*/true), Arithmetic::kMontgomery);
  card.g1_additions = card.g2_additions = 1;
  card.g1_residue_additions = 0.9;
  card.g2_residue_additions = 1.4;
  EXPECT_EQ(card.arithmetic(/*in_g2=*/false), Arithmetic::kMontgomery);
  MsmProblem problem = kWindowB;
  problem.arithmetic = card.arithmetic(/*in_g2=*/true);
  const MsmPlan measured = best(problem, card, 8 * kGiB);
  EXPECT_EQ(measured.arithmetic, Arithmetic::kResidues);
  EXPECT_LT(seconds_for(kWindowB, measured, card), seconds);
  EXPECT_THAT(describe(card),
              testing::ContainsRegex("G1 adds in Montgomery form.*G2 adds in residues"));
}

TEST_F(Plans, LoseLittleInAQuarterOfACardsMemory) {
  for (const KnownCard& card : kKnownCards) {
    const MsmPlan plan = best(kPorepH, card.profile(), card.memory_gib * kGiB / 4);
    EXPECT_LT(seconds_for(kPorepH, plan, card.profile()),
              1.15 * seconds_for(kPorepH, best(kPorepH, card.profile(), SIZE_MAX), card.profile()))
        << card.name;
  }
}

TEST_F(Plans, VisitFewerBucketsWhenMemoryIsSlow) {
  const CardProfile fast = kKnownCards[0].profile();
  CardProfile slow = fast;
  slow.scattered_bytes /= 20;
  const auto scattered = [&](const CardProfile& card) {
    return work_of(kPorepH, best(kPorepH, card, 3 * kGiB)).scattered_bytes;
  };
  EXPECT_LT(scattered(slow), scattered(fast));
}

// An H100 in 7 GiB has such slices, and is a tenth quicker there with 14 windows than with 13.
TEST_F(Plans, VisitFewerBucketsAsResiduesWhenSlicesAreShort) {
  CardProfile card = kKnownCards[0].profile();
  card.g1_additions = 1;
  card.g1_residue_additions = 1.2;
  MsmProblem problem = kPorepH;
  problem.longest_slice = 2'300'000;
  problem.arithmetic = Arithmetic::kResidues;
  EXPECT_EQ(best(problem, card, kGiB).windows, 14);
}

TEST_F(Plans, NameTheMemoryThatIsTooLittle) {
  EXPECT_THAT([&] { best(kPorepH, kKnownCards[0].profile(), 1024); },
              FailsWith(ErrorCode::kOutOfMemory, "cannot work in"));
}

class Tuning : public Plans {
 protected:
  // Runs the problem, on a card where the plan with `quick` windows is the quickest. Returns the
  // windows of each run's plan.
  std::vector<uint32_t> run(size_t runs, uint32_t quick) {
    std::vector<uint32_t> windows;
    while (windows.size() < runs) {
      const Tuner::Trial trial = tuner.choose(kWinningL, kGiB, bytes_in(kWinningL));
      tuner.record(trial, Milliseconds(trial.plan.windows == quick ? 9 : 10));
      windows.push_back(trial.plan.windows);
    }
    return windows;
  }
  std::vector<MsmPlan> ranked() const {
    return rank_plans(kWinningL, card, kGiB, bytes_in(kWinningL));
  }

  const CardProfile card = kKnownCards[0].profile();
  Tuner tuner{card};
};

TEST_F(Tuning, KeepsToTheModelUntilItMayTryPlans) {
  EXPECT_THAT(run(20, ranked()[1].windows), testing::Each(ranked()[0].windows));
}

TEST_F(Tuning, SettlesOnTheQuickestPlanAndRecoversFromDisturbedTrials) {
  constexpr size_t kRound = Tuner::kRunsBetweenTrials;
  tuner.try_plans();
  for (const uint32_t quick : {ranked()[1].windows, ranked()[0].windows}) {
    const std::vector<uint32_t> windows = run(kRound, quick);
    EXPECT_THAT(std::span(windows).subspan(1 + Tuner::kLongestShortlist * Tuner::kTrialsOfAPlan),
                testing::Each(quick));
  }
}

TEST(Profiles, RecoverFromABusyNeighbourAndIgnoreNoise) {
  const CardProfile alone = kKnownCards[0].profile();
  CardProfile disturbed = alone;
  disturbed.products /= 2;
  CardProfile noisy = alone;
  noisy.products *= 1.02;
  Profiler profiler(kKnownCards[1].profile(), std::chrono::hours(1));
  EXPECT_TRUE(profiler.is_due());
  EXPECT_TRUE(profiler.record(disturbed));
  EXPECT_FALSE(profiler.is_due());
  EXPECT_EQ(profiler.profile().products, disturbed.products);
  EXPECT_TRUE(profiler.record(alone));
  EXPECT_FALSE(profiler.record(disturbed));
  EXPECT_FALSE(profiler.record(noisy));
  EXPECT_EQ(profiler.profile().products, alone.products);
}

}  // namespace
}  // namespace cuzk::gpu
