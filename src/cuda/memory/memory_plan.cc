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
  ArenaNeeds wanted;
  for (size_t i = 0; i < keys.size(); ++i) {
    if (keys[i].state == kFixed) plan.hot[i] = keys[i].hot;
    if (keys[i].state != kIdle) {
      wanted.enough = std::max(wanted.enough, keys[i].arena.enough);
      wanted.roomy = std::max(wanted.roomy, keys[i].arena.roomy);
      wanted.best = std::max(wanted.best, keys[i].arena.best);
    }
    fixed += std::reduce(plan.hot[i].begin(), plan.hot[i].end(), keys[i].tables);
    plan.arena = std::max(plan.arena, keys[i].arena.least);
  }
  if (fixed + plan.arena > budget) return std::nullopt;

  size_t left = budget - fixed - plan.arena;
  left -= std::min(left, spare);
  // What is left after a share that fell short would be worth nothing to the next.
  const auto grow = [&](size_t& bytes, size_t until) {
    const size_t more = until - std::min(until, bytes);
    bytes += more <= left ? more : left - left % KeyLayout::kG2Bytes;
    left -= std::min(left, more);
  };
  const auto for_vectors = [&](KeyDemand::State state, const auto& body) {
    for (size_t i = 0; i < keys.size(); ++i) {
      for (size_t v = 0; v < plan.hot[i].size() && keys[i].state == state; ++v) {
        body(keys[i], v, plan.hot[i][v]);
      }
    }
  };
  grow(plan.arena, wanted.enough);
  for_vectors(kActive, [&](const KeyDemand& key, size_t v, size_t& hot) {
    const size_t dear = key.whole[v] - std::min(key.whole[v], key.arena.cheap_to_stream);
    if (v == 0 && key.rereads_h) grow(hot, dear - dear % KeyLayout::kG2Bytes);
  });
  grow(plan.arena, wanted.roomy);
  for_vectors(kActive, [&](const KeyDemand& key, size_t v, size_t& hot) {
    if (v == 0 && key.rereads_h) grow(hot, key.whole[v]);
  });
  // The arena's last quarter gains less than keeping a key whole does.
  grow(plan.arena, wanted.best - (wanted.best - wanted.roomy) / 4);
  for_vectors(kActive,
              [&](const KeyDemand& key, size_t v, size_t& hot) { grow(hot, key.whole[v]); });
  grow(plan.arena, wanted.best);
  for_vectors(kIdle, [&](const KeyDemand& key, size_t v, size_t& hot) {
    if (key.hot[v] <= left) grow(hot, key.hot[v]);
  });
  return plan;
}

}  // namespace cuzk::gpu
