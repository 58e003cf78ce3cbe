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
          .arena = {8 * kUnit, 16 * kUnit},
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
  EXPECT_THAT(units(8, {sealing()}), ElementsAre(0));
  EXPECT_THAT(units(15, {sealing()}), ElementsAre(8, 6, 0, 0, 0));
  EXPECT_THAT(units(23, {sealing()}), ElementsAre(10, 12, 0, 0, 0));
  EXPECT_THAT(units(45, {sealing()}), ElementsAre(14, 12, 12, 6, 0));
  EXPECT_THAT(units(58, {sealing()}), ElementsAre(15, 12, 12, 12, 6));
  EXPECT_THAT(units(45, {sealing(), sealing()}), ElementsAre(14, 12, 5, 0, 0, 12, 0, 0, 0));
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
