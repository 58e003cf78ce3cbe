// What the runs of both kinds of task have in common.
#pragma once

#include "cuda/prover/tasks.h"

namespace cuzk::gpu {

// Times stages with events, so that it never makes the host wait.
class StageClock {
 public:
  explicit StageClock(const Stream& stream) : stream_(stream), start_(stream) {}

  // What the stream has been given since the last call belongs to this stage.
  void end(Stage stage) { ends_.emplace_back(stage, Event(stream_)); }

  void report(StageTimes& times) const {
    stream_.wait();
    const Event* last = &start_;
    for (const auto& [stage, event] : ends_) {
      times[stage] += event.since(*last);
      last = &event;
    }
  }

 private:
  const Stream& stream_;
  Event start_;
  std::vector<std::pair<Stage, Event>> ends_;
};

// Arena for small tables, and for the MSMs of circuits whose vectors are tiny.
constexpr size_t kArenaSlack = size_t{4} << 20;

// The arena in which an MSM can have its quickest plan, by the maker's figures for the card.
template <class F>
size_t best_msm_bytes(const Stream& stream, const MsmProblem& problem) {
  return Msm<F>::bytes_of(
      stream, Msm<F>::plans(stream, problem, CardProfile::nominal(stream.card()), SIZE_MAX)[0]);
}

// One run of a task on a worker.
class TaskRun {
 protected:
  TaskRun(Worker& worker, const DeviceKey& key, TaskContext& context)
      : worker_(worker),
        stream_(worker.stream),
        streams_{worker.stream, worker.sorting, worker.role == Worker::Role::kSide},
        key_(key),
        circuit_(key.file->circuit()),
        context_(context),
        clock_(stream_) {
    throw_if_stopped(context.stop);
  }

  WitnessView upload(Workspace& workspace, const Witness& witness) {
    auto* bits = workspace.take<uint64_t>(witness.bits.size());
    Fr* wide = workspace.take<Fr>(circuit_.wide.size());
    return upload(workspace, witness, bits, wide);
  }

  // An outline is uploaded to `rest`, and filled from there.
  WitnessView upload(Workspace rest, const Witness& witness, uint64_t* bits, Fr* wide) {
    if (!key_.next_witness.copy_to(stream_, witness, bits, wide)) {
      const bool is_whole = witness.form == WitnessForm::kWhole;
      Fr* given = is_whole ? wide : rest.take<Fr>(witness.wide.size());
      worker_.transfer.upload<uint64_t>(bits, witness.bits);
      worker_.transfer.upload<Fr>(given, witness.wide);
      if (!is_whole) key_.filler.fill(stream_, rest, key_.circuit, bits, given, wide);
    }
    clock_.end(Stage::kUpload);
    return {bits, wide, key_.circuit.wide()};
  }

  template <class F>
  Tuner::Trial choose_plan(MsmProblem problem, const Workspace& workspace) {
    problem.in_g2 = std::is_same_v<F, Fp2>;
    problem.arithmetic = key_.arithmetic<F>();
    return worker_.tuner.choose(problem, workspace.left(), [&](const MsmPlan& plan) {
      return staged_msm_bytes<F>(stream_, problem, plan);
    });
  }

  Worker& worker_;
  const Stream& stream_;
  const SumStreams streams_;
  const DeviceKey& key_;
  const Circuit& circuit_;
  TaskContext& context_;
  StageClock clock_;
};

}  // namespace cuzk::gpu
