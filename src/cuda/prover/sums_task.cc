// The sums of A, B and L for a job's witnesses on the card, in one pass over each of those vectors.
#include "cuda/msm/bit_sums.h"
#include "cuda/prover/task_run.h"

namespace cuzk::gpu {
namespace {

class SumsRun : TaskRun {
 public:
  SumsRun(Worker& worker, const DeviceKey& key, TaskContext& context)
      : TaskRun(worker, key, context) {}

  void run(Workspace workspace, std::span<const Witness* const> witnesses, Range variables,
           std::span<Sums> out) {
    std::vector<WitnessView> views;
    for (const Witness* witness : witnesses) views.push_back(upload(workspace, *witness));
    const auto first_in_l = static_cast<uint32_t>(key_.file->first_in_l());
    const auto a =
        sum(workspace, key_.a, {&circuit_.in_a, {key_.circuit.in_a()}}, views, variables);
    const auto b =
        sum(workspace, key_.b, {&circuit_.in_b, {key_.circuit.in_b()}}, views, variables);
    const auto l = sum(workspace, key_.l, {nullptr, {{}, first_in_l}}, views, variables);
    for (size_t i = 0; i < out.size(); ++i) out[i] = {a[i], b[i], l[i]};
    clock_.report(context_.times);
  }

 private:
  // One pass over one of the key's vectors.
  template <class F>
  std::vector<Point<F>> sum(Workspace workspace, const PointVector<F>& vector,
                            const HostPointIndex& index, std::span<const WitnessView> witnesses,
                            Range variables) {
    constexpr Stage kWide = std::is_same_v<F, Fp> ? Stage::kWideG1 : Stage::kWideG2;
    const Range points = index.points_of(variables);
    const size_t wide = circuit_.wide.rank(variables.end) - circuit_.wide.rank(variables.begin);
    const auto staging = vector.stage(workspace);
    BitSums<F> bits(streams_, workspace, witnesses.size());
    // The wide variables are taken to be spread evenly over the slices.
    const size_t slices = points.size() == 0 ? 1 : (points.size() - 1) / staging.length + 1;
    const MsmProblem problem{.scalars = wide,
                             .density = share_of_wide(index),
                             .batch = witnesses.size(),
                             .longest_slice = slices == 1 ? SIZE_MAX : wide / slices * 9 / 8 + 1,
                             .bit_entries = points.size(),
                             .bit_buckets = bits.bucket_count()};
    const Tuner::Trial trial = choose_plan<F>(problem, workspace);
    Msm<F> msm(streams_, workspace, trial.plan, context_.stop);
    bits.start();
    msm.start();
    const Stopwatch summing;
    const auto add_slice = [&](const PointSlice<F>& slice) {
      throw_if_stopped(context_.stop);
      bits.add(msm, slice, index, witnesses);
      clock_.end(Stage::kBitSums);
      for (size_t i = 0; i < witnesses.size(); ++i) {
        msm.add(i, slice, index, witnesses[i], circuit_.wide);
      }
      clock_.end(kWide);
    };
    vector.for_each_slice(worker_.transfer, stream_, staging, points, context_.stop, add_slice);
    std::vector<Point<F>> sums = bits.finish();
    clock_.end(Stage::kBitSums);
    const std::vector<Point<F>> wide_sums = msm.finish();
    clock_.end(kWide);
    worker_.tuner.record(trial, summing.elapsed());
    for (size_t i = 0; i < sums.size(); ++i) sums[i] += wide_sums[i];
    return sums;
  }

  // The share of the wide variables that have a point, judged from a sample.
  double share_of_wide(const HostPointIndex& index) const {
    const size_t samples = std::min<size_t>(circuit_.wide.size(), 127);
    if (index.members == nullptr || samples == 0) return 1;
    size_t members = 1;
    for (size_t i = 0; i < samples; ++i) {
      members += index.members->contains(circuit_.wide.select(circuit_.wide.size() * i / samples));
    }
    return static_cast<double>(members) / static_cast<double>(samples + 1);
  }
};

}  // namespace

size_t best_sums_arena(const Stream& stream, const Circuit& circuit) {
  const size_t witness = Witness::bytes_for(circuit);
  // Circuits with large witnesses have one a job.
  const size_t batch = std::clamp<size_t>((size_t{2} << 30) / witness, 1, Backend::kMaxWitnesses);
  const MsmProblem sums{
      .scalars = circuit.wide.size(), .batch = batch, .bit_entries = circuit.variables()};
  return batch * witness + best_msm_bytes<Fp2>(stream, sums) + kArenaSlack;
}

std::vector<Sums> run_sums(Worker& worker, Workspace workspace, const DeviceKey& key,
                           std::span<const Witness* const> witnesses, Range variables,
                           TaskContext& context) {
  // The witnesses may take a third of the arena, and so may the fewest buckets that sum them.
  const auto least_bucket_bytes = [&](size_t count) {
    const size_t patterns = size_t{1} << count;
    return patterns * sizeof(G2) + Msm<Fp2>::bytes_of(worker.stream, {EisensteinBase::kMostDigits,
                                                                      1, 1, count, 0, patterns});
  };
  size_t batch = std::clamp<size_t>(workspace.left() / 3 / Witness::bytes_for(key.file->circuit()),
                                    1, Backend::kMaxWitnesses);
  while (batch > 1 && least_bucket_bytes(batch) > workspace.left() / 3) --batch;
  std::vector<Sums> sums(witnesses.size());
  for (const Range group : split({0, witnesses.size()}, batch)) {
    SumsRun(worker, key, context)
        .run(workspace, witnesses.subspan(group.begin, group.size()), variables,
             std::span(sums).subspan(group.begin, group.size()));
  }
  return sums;
}

}  // namespace cuzk::gpu
