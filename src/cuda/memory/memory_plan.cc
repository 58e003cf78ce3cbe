#include "cuda/memory/memory_plan.h"

#include <algorithm>
#include <numeric>

#include "r1cs/key_layout.h"

namespace cuzk::gpu {

std::optional<MemoryPlan> plan_memory(size_t budget, size_t spare,
                                      std::span<const KeyDemand> keys) {
  using enum KeyDemand::State;
  MemoryPlan plan{.hot = std::vector<VectorBytes>(keys.size())};
  size_t fixed = 0;
  size_t best_arena = 0;
  for (size_t i = 0; i < keys.size(); ++i) {
    if (keys[i].state == kFixed) plan.hot[i] = keys[i].hot;
    if (keys[i].state != kIdle) best_arena = std::max(best_arena, keys[i].arena.best);
    fixed += std::reduce(plan.hot[i].begin(), plan.hot[i].end(), keys[i].tables);
    plan.arena = std::max(plan.arena, keys[i].arena.least);
  }
  if (fixed + plan.arena > budget) return std::nullopt;

  size_t left = budget - fixed - plan.arena;
  left -= std::min(left, spare);
  const auto take = [&](size_t wanted) {
    const size_t bytes = wanted <= left ? wanted : left - left % KeyLayout::kG2Bytes;
    left -= bytes;
    return bytes;
  };
  const auto for_vectors = [&](KeyDemand::State state, const auto& body) {
    for (size_t i = 0; i < keys.size(); ++i) {
      for (size_t v = 0; v < plan.hot[i].size() && keys[i].state == state; ++v) {
        body(keys[i], v, plan.hot[i][v]);
      }
    }
  };
  for_vectors(kActive, [&](const KeyDemand& key, size_t v, size_t& hot) {
    if (v == 0 && key.rereads_h) hot = take(key.whole[v]);
  });
  // The arena's last quarter gains less than keeping a key whole does.
  const size_t arena_wants = best_arena - std::min(best_arena, plan.arena);
  plan.arena += take(arena_wants - arena_wants / 4);
  for_vectors(kActive, [&](const KeyDemand& key, size_t v, size_t& hot) {
    if (v != 0 || !key.rereads_h) hot = take(key.whole[v]);
  });
  plan.arena += take(arena_wants / 4);
  for_vectors(kIdle, [&](const KeyDemand& key, size_t v, size_t& hot) {
    if (key.hot[v] <= left) hot = take(key.hot[v]);
  });
  return plan;
}

}  // namespace cuzk::gpu
