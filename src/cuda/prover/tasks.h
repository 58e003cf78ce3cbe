// The two kinds of task, on one card.
#pragma once

#include "cuda/memory/memory_plan.h"
#include "cuda/msm/tuner.h"
#include "cuda/ntt/ntt.h"
#include "cuda/prover/device_key.h"
#include "groth16/backend.h"

namespace cuzk::gpu {

// What a task has to itself while it runs.
struct Worker {
  // The urgent lane's worker has nothing to yield to.
  Worker(const Card& card, const RightOfWay* yields_to, LinkLimit& link)
      : stream(card, yields_to == nullptr ? StreamPriority::kHigh : StreamPriority::kLow,
               yields_to),
        sorting(card, yields_to == nullptr ? StreamPriority::kHigh : StreamPriority::kMiddle,
                yields_to),
        ntt(stream),
        transfer(card, yields_to, link),
        tuner(CardProfile::nominal(card)) {}

  Stream stream;
  Stream sorting;  // Its blocks go ahead of those that add, of which there are always many waiting.
  Ntt ntt;
  Transfer transfer;
  Tuner tuner;
};

// The sizes rest on the maker's figures for the card, so that they never change. The least arena of
// a quotient also serves for the sums.
ArenaNeeds quotient_arena(const Stream& stream, const KeyFile& file, const CardProfile& card);
size_t best_sums_arena(const Stream& stream, const Circuit& circuit);
inline ArenaNeeds arena_needs(const Stream& stream, const KeyFile& file,
                              const std::optional<CardProfile>& measured = {}) {
  ArenaNeeds needs =
      quotient_arena(stream, file, measured.value_or(CardProfile::nominal(stream.card())));
  needs.best = std::max(needs.best, best_sums_arena(stream, file.circuit()));
  return needs;
}

G1 run_quotient(Worker& worker, Workspace workspace, const DeviceKey& key, const Witness& witness,
                TaskContext& context);

std::vector<Sums> run_sums(Worker& worker, Workspace workspace, const DeviceKey& key,
                           std::span<const Witness* const> witnesses, Range variables,
                           TaskContext& context);

}  // namespace cuzk::gpu
