#include "cuda/memory/memory_plan.h"

#include <random>

#include "support/testing.h"

namespace cuzk::gpu {
namespace {

constexpr size_t kUnit = 192;

// In units, roughly the gibibytes of a PoRep.
KeyDemand sealing() {
  return {.tables = kUnit,
          .tasks = {.quotient = {5 * kUnit, 6 * kUnit, 8 * kUnit, 16 * kUnit},
                    .cheap_to_stream = 4 * kUnit},
          .rereads_h = true,
          .whole = {12 * kUnit, 12 * kUnit, 12 * kUnit, 6 * kUnit}};
}

// The arena, then each key's vectors.
std::vector<size_t> units(size_t budget, const std::vector<KeyDemand>& keys) {
  const MemoryPlan plan = plan_memory(budget * kUnit, 0, keys).value_or(MemoryPlan{});
  std::vector<size_t> all = {plan.arena / kUnit};
  for (const KeyPlan& key : plan.keys) {
    for (const KeyVector vector : kProofVectors) all.push_back(key.hot[vector] / kUnit);
  }
  return all;
}

TEST(MemoryPlans, GiveHThenTheArenaThenTheRest) {
  using testing::ElementsAre;
  EXPECT_THAT(units(5, {sealing()}), ElementsAre(0));
  EXPECT_THAT(units(6, {sealing()}), ElementsAre(5, 0, 0, 0, 0));
  EXPECT_THAT(units(13, {sealing()}), ElementsAre(6, 6, 0, 0, 0));
  EXPECT_THAT(units(16, {sealing()}), ElementsAre(7, 8, 0, 0, 0));
  EXPECT_THAT(units(19, {sealing()}), ElementsAre(8, 10, 0, 0, 0));
  EXPECT_THAT(units(23, {sealing()}), ElementsAre(10, 12, 0, 0, 0));
  EXPECT_THAT(units(45, {sealing()}), ElementsAre(14, 12, 12, 6, 0));
  EXPECT_THAT(units(58, {sealing()}), ElementsAre(15, 12, 12, 12, 6));
  EXPECT_THAT(units(45, {sealing(), sealing()}), ElementsAre(14, 12, 5, 0, 0, 12, 0, 0, 0));
}

TEST(MemoryPlans, OverlapMoreOfTheSumsOnALargerCard) {
  KeyDemand key = sealing();
  key.tasks.first_pass = kUnit;
  key.tasks.least_second_pass = 5 * kUnit;
  key.tasks.best_second_pass = 6 * kUnit;
  const auto route_in = [&](size_t budget) {
    const KeyPlan plan = plan_memory(budget * kUnit, 0, {&key, 1}).value().keys[0];
    return std::pair(plan.route, plan.side / kUnit);
  };
  using testing::Pair;
  EXPECT_THAT(route_in(6), Pair(SumsRoute::kOnePass, 0));
  EXPECT_THAT(route_in(7), Pair(SumsRoute::kFirstPassesBeside, 1));
  EXPECT_THAT(route_in(64), Pair(SumsRoute::kTwoPasses, 0)) << "no pass waits for the link";
  EXPECT_THAT(route_in(66), Pair(SumsRoute::kBothPassesBeside, 7));
  key.tasks.least_second_pass = kUnit;
  EXPECT_THAT(route_in(6), Pair(SumsRoute::kTwoPasses, 0)) << "no quotient fits beside them";
  key.tasks.first_pass = 0;
  EXPECT_THAT(route_in(80), Pair(SumsRoute::kOnePass, 0));
}

// A larger arena has no slower plan (msm_plan_test.cc), and a hot point never crosses the link.
TEST(MemoryPlans, GiveNothingLessOnALargerCard) {
  constexpr size_t kLarge = kUnit << 23;
  for (const size_t cheap_to_stream : {0, 1, 4, 20}) {
    KeyDemand key = sealing();
    key.tasks = {.quotient = {5 * kLarge, 6 * kLarge, 8 * kLarge, 16 * kLarge},
                 .cheap_to_stream = cheap_to_stream * kLarge};
    key.whole = {12 * kLarge, 12 * kLarge, 12 * kLarge, 6 * kLarge};
    MemoryPlan before{.keys = {KeyPlan()}};
    for (size_t budget = 6 * kLarge; budget <= 80 * kLarge; budget += kLarge / 61) {
      const MemoryPlan plan = plan_memory(budget, budget / 50, {&key, 1}).value_or(MemoryPlan{});
      ASSERT_GE(plan.arena, std::max(before.arena, key.tasks.arena().least)) << budget;
      for (const KeyVector v : kProofVectors) {
        ASSERT_GE(plan.keys[0].hot[v], before.keys[0].hot[v]) << budget;
      }
      before = plan;
    }
  }
}

TEST(MemoryPlans, StayWithinTheBudgetAndAreSteady) {
  std::mt19937 random(1);
  for (int round = 0; round < 5000; ++round) {
    std::vector<KeyDemand> keys(1 + random() % 4, sealing());
    for (KeyDemand& key : keys) {
      key.state = static_cast<KeyDemand::State>(random() % 3);
      key.rereads_h = random() % 2 == 0;
      for (const KeyVector v : kProofVectors) key.hot[v] = random() % 2 * (random() % 7) * kUnit;
    }
    const size_t budget = random() % (120 * kUnit);
    const size_t spare = random() % (2 * kUnit);
    const auto plan = plan_memory(budget, spare, keys);
    if (!plan) continue;
    size_t total = plan->arena;
    for (size_t i = 0; i < keys.size(); ++i) {
      const VectorBytes& hot = plan->keys[i].hot;
      total += keys[i].tables + hot.total();
      ASSERT_TRUE(keys[i].state != KeyDemand::State::kFixed || hot == keys[i].hot);
      for (const KeyVector v : kProofVectors) ASSERT_EQ(hot[v] % kUnit, 0);
      keys[i].hot = hot;
    }
    ASSERT_LE(total, budget);
    ASSERT_GE(plan->arena, sealing().tasks.arena().least);
    const MemoryPlan next = plan_memory(budget, spare, keys).value();
    for (size_t i = 0; i < keys.size(); ++i) ASSERT_EQ(next.keys[i].hot, keys[i].hot) << round;
  }
}

}  // namespace
}  // namespace cuzk::gpu
