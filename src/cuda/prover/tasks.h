// The two kinds of task, on one card.
#pragma once

#include "cuda/key/device_key.h"
#include "cuda/memory/card_memory.h"
#include "cuda/memory/key_shape.h"
#include "cuda/msm/tuner.h"
#include "cuda/ntt/ntt.h"
#include "groth16/backend.h"

namespace cuzk::gpu {

// What a task has to itself while it runs.
struct Worker {
  enum class Role : uint8_t {
    kMain,
    kSide,  // It makes sums beside the main worker's quotients, in short kernels that go first.
    kUrgent,
  };

  Worker(const Card& card, Role its_role, const RightOfWay& way, LinkLimit& link,
         const Twiddles& twiddles)
      : role(its_role),
        yields_to(role == Role::kUrgent ? nullptr : &way),
        stream(card, role == Role::kMain ? StreamPriority::kLow : priority_ahead(), yields_to),
        sorting(card, priority_ahead(), yields_to),
        ntt(stream, twiddles),
        transfer(card, yields_to, link,
                 role == Role::kUrgent ? Transfer::Room::kNone : Transfer::Room::kForDecoding),
        tuner(CardProfile::nominal(card)) {}

  StreamPriority priority_ahead() const {
    return role == Role::kUrgent ? StreamPriority::kHigh : StreamPriority::kMiddle;
  }

  // Runs a body that uses this worker, and counts the bytes that it moves over the link.
  template <class Body>
  std::invoke_result_t<Body> run(TaskContext& context, const Body& body) {
    const uint64_t moved_before = transfer.link().moved();
    try {
      auto result = body();
      context.times.link_bytes += transfer.link().moved() - moved_before;
      return result;
    } catch (...) {
      // Its kernels still use the arena and the key.
      sorting.wait();
      stream.wait();
      throw;
    }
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

// The sizes of arenas rest on the maker's figures for the card, so they never change. A quotient's
// least arena also serves for the sums.
ArenaSizes quotient_arena(const Stream& stream, KeyShape key);
// The needs of the sums of up to that many witnesses. Those of the quotient are left empty.
TaskNeeds sums_needs(const Stream& stream, const Circuit& circuit, size_t witnesses);

// What a key that is used in this way asks of the card's memory.
inline KeyDemand demand_of(const Stream& stream, KeyShape key, KeyUse use = {},
                           const std::optional<CardProfile>& measured = {}) {
  TaskNeeds tasks =
      sums_needs(stream, key.circuit, std::min(use.partitions, Backend::kMaxWitnesses));
  tasks.quotient = quotient_arena(stream, key);
  tasks.cheap_to_stream = cheap_to_stream(quotient_problem(key),
                                          measured.value_or(CardProfile::nominal(stream.card())));
  return {
      .tables = DeviceCircuit::bytes_for(key.circuit) + NextWitness::bytes_for(key.circuit, use),
      .tasks = tasks,
      .rereads_h = use.partitions > 1,
      .whole = key.whole_bytes()};
}

// The time of a quotient that is not alone on the card says nothing about its plan.
G1 run_quotient(Worker& worker, Workspace workspace, const DeviceKey& key, const Witness& witness,
                TaskContext& context, bool is_alone = true);

// These two compute the same sums. The second needs whole witnesses.
std::vector<Sums> sums_in_one_pass(Worker& worker, Workspace workspace, const DeviceKey& key,
                                   std::span<const Witness* const> witnesses, Range variables,
                                   TaskContext& context);
std::vector<Sums> sums_in_two_passes(Worker& worker, Workspace workspace, const DeviceKey& key,
                                     std::span<const Witness* const> witnesses, Range variables,
                                     TaskContext& context);
// As sums_in_two_passes, but each second pass runs on the main worker, in memory that it borrows.
std::vector<Sums> sums_with_first_passes_beside(Worker& side, Workspace side_part, Worker& main,
                                                CardMemory& memory, const DeviceKey& key,
                                                std::span<const Witness* const> witnesses,
                                                Range variables, TaskContext& context);

}  // namespace cuzk::gpu
