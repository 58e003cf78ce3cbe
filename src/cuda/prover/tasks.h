// The two kinds of task, on one card.
#pragma once

#include "cuda/memory/memory_plan.h"
#include "cuda/msm/tuner.h"
#include "cuda/ntt/ntt.h"
#include "cuda/prover/device_key.h"
#include "cuda/prover/key_shape.h"
#include "groth16/backend.h"

namespace cuzk::gpu {

// What a task has to itself while it runs.
struct Worker {
  enum class Role : uint8_t {
    kMain,
    kSide,  // It streams points beside the main worker's quotients, in short kernels that go first.
    kUrgent,
  };

  Worker(const Card& card, Role its_role, const RightOfWay& way, LinkLimit& link)
      : role(its_role),
        yields_to(role == Role::kUrgent ? nullptr : &way),
        stream(card, role == Role::kMain ? StreamPriority::kLow : priority_ahead(), yields_to),
        sorting(card, priority_ahead(), yields_to),
        ntt(stream),
        transfer(card, yields_to, link,
                 role == Role::kMain ? Transfer::Room::kForDecoding : Transfer::Room::kNone),
        tuner(CardProfile::nominal(card)) {}

  StreamPriority priority_ahead() const {
    return role == Role::kUrgent ? StreamPriority::kHigh : StreamPriority::kMiddle;
  }

  // A task that fails calls this, since its kernels still use the arena and the key.
  void wait() const {
    sorting.wait();
    stream.wait();
  }

  const Role role;
  const RightOfWay* const yields_to;
  Stream stream;
  Stream sorting;  // Its blocks go ahead of those that add, of which there are always many waiting.
  Ntt ntt;
  Transfer transfer;
  Tuner tuner;
};

// The sum over H, of which `cold` points have to come over the link.
MsmProblem quotient_problem(KeyShape key, size_t cold = 0);

inline Slicing slicing_of(const MsmProblem& problem, const MsmPlan& plan) {
  return Slicing::of(problem.scalars, problem.staged, plan.slice);
}

// The arena that a plan takes, with the buffers for the points that come over the link.
template <class F>
size_t staged_msm_bytes(const Stream& stream, const MsmProblem& problem, const MsmPlan& plan) {
  const auto stage = [&](Workspace& measured) {
    typename PointVector<F>::Staging(measured, slicing_of(problem, plan));
  };
  return Msm<F>::bytes_of(stream, plan) + Workspace::measure(stage);
}

// The first three sizes of ArenaNeeds, for a quotient alone. The least also serves for the sums.
ArenaNeeds quotient_arena(KeyShape key);
// All the sizes. Those of arenas rest on the maker's figures for the card, so they never change.
ArenaNeeds quotient_arena(const Stream& stream, KeyShape key, const CardProfile& card);
size_t best_quotient_arena(const Stream& stream, KeyShape key);
size_t best_sums_arena(const Stream& stream, const Circuit& circuit);
// The part of the arena in which the first pass of that many witnesses' sums runs beside a quotient
// (gathered_sums.h). It is zero if the circuit has too many wide variables for two passes.
size_t first_pass_bytes(const Circuit& circuit, size_t witnesses);
// The part in which both passes run there.
size_t best_side_arena(const Stream& stream, const Circuit& circuit, size_t witnesses);
// Whether running the first passes there is possible and gains time, given the bytes of A, B and L
// that are hot.
bool is_worth_overlapping(const Stream& stream, KeyShape key, size_t witnesses, size_t arena,
                          size_t hot);

inline ArenaNeeds arena_needs(const Stream& stream, KeyShape key, KeyUse use = {},
                              const std::optional<CardProfile>& measured = {}) {
  ArenaNeeds needs =
      quotient_arena(stream, key, measured.value_or(CardProfile::nominal(stream.card())));
  const size_t witnesses = std::min(use.partitions, Backend::kMaxWitnesses);
  const size_t side = first_pass_bytes(key.circuit, witnesses);
  needs.enough += side;
  needs.roomy += side;
  needs.best = std::max(needs.best + best_side_arena(stream, key.circuit, witnesses),
                        best_sums_arena(stream, key.circuit));
  return needs;
}

// The time of a quotient that is not alone on the card says nothing about its plan.
G1 run_quotient(Worker& worker, Workspace workspace, const DeviceKey& key, const Witness& witness,
                TaskContext& context, bool is_alone = true);

std::vector<Sums> run_sums(Worker& worker, Workspace workspace, const DeviceKey& key,
                           std::span<const Witness* const> witnesses, Range variables,
                           TaskContext& context);

// Gives the results of run_sums. The side worker streams the points, while the main one computes
// quotients for context.do_a_quotient. Returns nothing, at once, if that would gain nothing.
std::optional<std::vector<Sums>> run_sums_beside_quotients(
    Worker& main, Worker& side, Workspace workspace, const DeviceKey& key,
    std::span<const Witness* const> witnesses, Range variables, TaskContext& context);

}  // namespace cuzk::gpu
