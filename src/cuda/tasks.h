// The two kinds of task, on one card.
#pragma once

#include "cuda/device_key.h"
#include "cuda/ntt.h"
#include "groth16/backend.h"

namespace cuzk::gpu {

// What a task has to itself while it runs.
struct Worker {
  explicit Worker(const Card& card) : stream(card), ntt(stream), transfer(card) {}

  Stream stream;
  Ntt ntt;
  Transfer transfer;
};

// The arena in which a circuit's tasks can run at all, and the one past which they gain nothing.
struct ArenaNeeds {
  size_t least;
  size_t best;
};
ArenaNeeds arena_needs(const Stream& stream, const Circuit& circuit);

G1 run_quotient(Worker& worker, Workspace workspace, const DeviceKey& key, const Witness& witness,
                TaskContext& context);

std::vector<Sums> run_sums(Worker& worker, Workspace workspace, const DeviceKey& key,
                           std::span<const Witness* const> witnesses, Range variables,
                           TaskContext& context);

}  // namespace cuzk::gpu
