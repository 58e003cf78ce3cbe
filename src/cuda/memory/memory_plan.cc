#include "cuda/memory/memory_plan.h"

#include <algorithm>

namespace cuzk::gpu {
namespace {

KeyPlan with_best_route(const KeyDemand& key, const VectorBytes& hot, size_t arena) {
  const TaskNeeds& needs = key.tasks;
  if (needs.first_pass == 0 || arena < needs.first_pass + needs.least_second_pass) return {hot};
  const size_t both_passes = needs.first_pass + needs.best_second_pass;
  if (arena >= both_passes + needs.quotient.best) {
    return {hot, SumsRoute::kBothPassesBeside, both_passes};
  }
  // First passes that wait for the link run beside the quotients whenever both fit. The quotients
  // then have less memory, but that costs less time than the overlap saves.
  if (hot.for_sums() < key.whole.for_sums() && arena >= needs.first_pass + needs.quotient.least) {
    return {hot, SumsRoute::kFirstPassesBeside, needs.first_pass};
  }
  return {hot, SumsRoute::kTwoPasses};
}

// Gives out bytes until none are left.
struct Purse {
  // Raises a share to `wanted`. If too little is left, it adds as many whole points of G2 as fit.
  void raise(size_t& share, size_t wanted) {
    const size_t more = wanted - std::min(wanted, share);
    share += more <= left ? more : left - left % KeyLayout::kG2Bytes;
    left -= std::min(left, more);
  }

  size_t left;
};

void give_out(Purse purse, std::span<const KeyDemand> keys, const ArenaSizes& wanted,
              MemoryPlan& plan) {
  const auto for_keys = [&](KeyDemand::State state, const auto& body) {
    for (size_t i = 0; i < keys.size(); ++i) {
      if (keys[i].state == state) body(keys[i], plan.keys[i].hot);
    }
  };
  // A value that waits on the host crosses the link twice, so avoiding that saves most.
  purse.raise(plan.arena, wanted.enough);
  // Next comes enough of H that a quotient does not wait for the link to bring the rest.
  for_keys(KeyDemand::State::kActive, [&](const KeyDemand& key, VectorBytes& hot) {
    const size_t needed = key.whole.h - std::min(key.whole.h, key.tasks.cheap_to_stream);
    if (key.rereads_h) purse.raise(hot.h, needed - needed % KeyLayout::kG2Bytes);
  });
  purse.raise(plan.arena, wanted.roomy);
  for_keys(KeyDemand::State::kActive, [&](const KeyDemand& key, VectorBytes& hot) {
    if (key.rereads_h) purse.raise(hot.h, key.whole.h);
  });
  // An arena near its best size gains little from more, so the keys' other points come before its
  // last part.
  purse.raise(plan.arena, wanted.best - (wanted.best - wanted.roomy) / 4);
  for_keys(KeyDemand::State::kActive, [&](const KeyDemand& key, VectorBytes& hot) {
    for (const KeyVector vector : kProofVectors) purse.raise(hot[vector], key.whole[vector]);
  });
  purse.raise(plan.arena, wanted.best);
  // A vector that shrinks must be read again, so an idle key keeps all of its hot part or none.
  for_keys(KeyDemand::State::kIdle, [&](const KeyDemand& key, VectorBytes& hot) {
    for (const KeyVector vector : kProofVectors) {
      if (key.hot[vector] <= purse.left) purse.raise(hot[vector], key.hot[vector]);
    }
  });
}

}  // namespace

ArenaSizes TaskNeeds::arena() const {
  return {quotient.least, quotient.enough + first_pass, quotient.roomy + first_pass,
          std::max(quotient.best + first_pass + best_second_pass, best_one_pass)};
}

std::optional<MemoryPlan> plan_memory(size_t budget, size_t spare,
                                      std::span<const KeyDemand> keys) {
  MemoryPlan plan;
  size_t fixed = 0;
  ArenaSizes wanted;
  for (const KeyDemand& key : keys) {
    plan.keys.push_back({key.state == KeyDemand::State::kFixed ? key.hot : VectorBytes()});
    fixed += key.tables + plan.keys.back().hot.total();
    const ArenaSizes sizes = key.tasks.arena();
    plan.arena = std::max(plan.arena, sizes.least);
    if (key.state == KeyDemand::State::kIdle) continue;
    wanted.enough = std::max(wanted.enough, sizes.enough);
    wanted.roomy = std::max(wanted.roomy, sizes.roomy);
    wanted.best = std::max(wanted.best, sizes.best);
  }
  if (fixed + plan.arena > budget) return std::nullopt;
  const size_t left = budget - fixed - plan.arena;
  give_out({left - std::min(left, spare)}, keys, wanted, plan);
  for (size_t i = 0; i < keys.size(); ++i) {
    plan.keys[i] = with_best_route(keys[i], plan.keys[i].hot, plan.arena);
  }
  return plan;
}

MemoryPlan plan_as_held(size_t arena, std::span<const KeyDemand> keys) {
  MemoryPlan plan{arena};
  for (const KeyDemand& key : keys) plan.keys.push_back(with_best_route(key, key.hot, arena));
  return plan;
}

}  // namespace cuzk::gpu
