// The two kinds of task, on one card.
#pragma once

#include "cuda/memory/memory_plan.h"
#include "cuda/ntt/ntt.h"
#include "cuda/prover/device_key.h"
#include "groth16/backend.h"

namespace cuzk::gpu {

// What a task has to itself while it runs.
struct Worker {
  // An urgent one has nothing to yield to.
  Worker(const Card& card, const RightOfWay* yields_to)
      : stream(card, yields_to == nullptr ? StreamPriority::kHigh : StreamPriority::kLow,
               yields_to),
        ntt(stream),
        transfer(card, yields_to) {}

  Stream stream;
  Ntt ntt;
  Transfer transfer;
};

ArenaNeeds arena_needs(const Stream& stream, const KeyFile& file);

G1 run_quotient(Worker& worker, Workspace workspace, const DeviceKey& key, const Witness& witness,
                TaskContext& context);

std::vector<Sums> run_sums(Worker& worker, Workspace workspace, const DeviceKey& key,
                           std::span<const Witness* const> witnesses, Range variables,
                           TaskContext& context);

}  // namespace cuzk::gpu
