#include "cuda/memory/memory_plan.h"

#include <numeric>
#include <random>

#include "support/testing.h"

namespace cuzk::gpu {
namespace {

constexpr size_t kUnit = 192;

// In units, roughly the gibibytes of a PoRep.
KeyDemand sealing() {
  return {.tables = kUnit,
          .arena = {5 * kUnit, 6 * kUnit, 8 * kUnit, 16 * kUnit, 4 * kUnit},
          .rereads_h = true,
          .whole = {12 * kUnit, 12 * kUnit, 12 * kUnit, 6 * kUnit}};
}

// The arena, then each key's vectors.
std::vector<size_t> units(size_t budget, const std::vector<KeyDemand>& keys) {
  const MemoryPlan plan = plan_memory(budget * kUnit, 0, keys).value_or(MemoryPlan{});
  std::vector<size_t> all = {plan.arena / kUnit};
  for (const VectorBytes& hot : plan.hot) {
    for (const size_t bytes : hot) all.push_back(bytes / kUnit);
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

// A larger arena has no slower plan (msm_plan_test.cc), and a hot point never crosses the link.
TEST(MemoryPlans, GiveNothingLessOnALargerCard) {
  constexpr size_t kLarge = kUnit << 23;
  for (const size_t cheap_to_stream : {0, 1, 4, 20}) {
    KeyDemand key = sealing();
    key.arena = {5 * kLarge, 6 * kLarge, 8 * kLarge, 16 * kLarge, cheap_to_stream * kLarge};
    key.whole = {12 * kLarge, 12 * kLarge, 12 * kLarge, 6 * kLarge};
    MemoryPlan before{.hot = {{}}};
    for (size_t budget = 6 * kLarge; budget <= 80 * kLarge; budget += kLarge / 61) {
      const MemoryPlan plan = plan_memory(budget, budget / 50, {&key, 1}).value_or(MemoryPlan{});
      ASSERT_GE(plan.arena, std::max(before.arena, key.arena.least)) << budget;
      for (size_t v = 0; v < 4; ++v) ASSERT_GE(plan.hot[0][v], before.hot[0][v]) << budget;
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
      for (size_t v = 0; v < 4; ++v) key.hot[v] = random() % 2 * (random() % 7) * kUnit;
    }
    const size_t budget = random() % (120 * kUnit);
    const size_t spare = random() % (2 * kUnit);
    const auto plan = plan_memory(budget, spare, keys);
    if (!plan) continue;
    size_t total = plan->arena;
    for (size_t i = 0; i < keys.size(); ++i) {
      total += std::reduce(plan->hot[i].begin(), plan->hot[i].end(), keys[i].tables);
      ASSERT_TRUE(keys[i].state != KeyDemand::State::kFixed || plan->hot[i] == keys[i].hot);
      for (const size_t bytes : plan->hot[i]) ASSERT_EQ(bytes % kUnit, 0);
      keys[i].hot = plan->hot[i];
    }
    ASSERT_LE(total, budget);
    ASSERT_GE(plan->arena, sealing().arena.least);
    ASSERT_EQ(plan_memory(budget, spare, keys).value_or(MemoryPlan{}).hot, plan->hot) << round;
  }
}

}  // namespace
}  // namespace cuzk::gpu
