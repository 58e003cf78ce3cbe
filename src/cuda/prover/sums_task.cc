// The sums of A, B and L for a job's witnesses on the card, in one pass over each vector.
// gathered_sums.cc has a quicker way for a circuit with few wide variables.
#include "cuda/prover/sums_task.h"

#include "cuda/msm/bit_sums.h"

namespace cuzk::gpu {
namespace {

class SumsRun : TaskRun {
 public:
  SumsRun(Worker& worker, const DeviceKey& key, TaskContext& context)
      : TaskRun(worker, key, context) {}

  std::vector<Sums> run(Workspace workspace, std::span<const Witness* const> witnesses,
                        Range variables) {
    std::vector<WitnessView> views;
    for (const Witness* witness : witnesses) views.push_back(upload(workspace, *witness));
    std::vector<Sums> sums = sum_each_vector(key_, [&](const auto& vector, const auto& index) {
      return sum(workspace, vector, index, views, variables);
    });
    clock_.report(context_.times);
    return sums;
  }

 private:
  // One pass over one of the key's vectors.
  template <class F>
  VectorSums<F> sum(Workspace workspace, const PointVector<F>& vector, const HostPointIndex& index,
                    std::span<const WitnessView> witnesses, Range variables) {
    const Range points = index.points_of(variables);
    const typename PointVector<F>::Staging staging(
        workspace, vector.slicing_for(points, workspace.left() / 4 / sizeof(StoredPoint<F>) + 1));
    BitSums<F> bits(streams_, workspace, witnesses.size());
    MsmProblem problem{
        .scalars = circuit_.wide.rank(variables.end) - circuit_.wide.rank(variables.begin),
        .density = wide_density(circuit_, index),
        .batch = witnesses.size()};
    problem.bit_entries = points.size();
    problem.bit_buckets = bits.bucket_count();
    // The wide variables are taken to be spread evenly over the slices.
    const size_t slices = points.size() == 0 ? 1 : (points.size() - 1) / staging.slicing.length + 1;
    if (slices > 1) problem.longest_slice = problem.scalars / slices * 9 / 8 + 1;
    const Tuner::Trial trial = choose_plan<F>(problem, workspace);
    Msm<F> msm(streams_, workspace, trial.plan, context_.stop);
    bits.start();
    msm.start();
    const Stopwatch summing;
    const auto add_slice = [&](const SlicePair<F>& slice) {
      throw_if_stopped(context_.stop);
      for (const PointSlice<F>& part : slice) bits.add(msm.lend_adder(), part, index, witnesses);
      clock_.end(Stage::kBitSums);
      for (size_t i = 0; i < witnesses.size(); ++i) {
        msm.add(i, slice, index, witnesses[i], circuit_.wide);
      }
      clock_.end(kWideStage<F>);
    };
    vector.for_each_slice(worker_.transfer, stream_, staging, points, context_.stop, add_slice);
    VectorSums<F> sums{.of_bits = bits.finish()};
    clock_.end(Stage::kBitSums);
    sums.of_wide = msm.finish();
    clock_.end(kWideStage<F>);
    worker_.tuner.record(trial, summing.elapsed());
    return sums;
  }
};

// How many witnesses one pass over a vector can serve in an arena of that size.
size_t witnesses_at_once(const Stream& stream, const Circuit& circuit, size_t arena) {
  // The witnesses may take a third of the arena, and so may the fewest buckets that sum them.
  const auto least_bucket_bytes = [&](size_t count) {
    const size_t patterns = size_t{1} << count;
    return patterns * sizeof(G2) +
           Msm<Fp2>::bytes_of(stream, {EisensteinBase::kMostDigits, 1, 1, count, 0, patterns});
  };
  size_t count =
      std::clamp<size_t>(arena / 3 / Witness::bytes_for(circuit), 1, Backend::kMaxWitnesses);
  while (count > 1 && least_bucket_bytes(count) > arena / 3) --count;
  return count;
}

}  // namespace

size_t best_one_pass_bytes(const Stream& stream, const Circuit& circuit) {
  const size_t witness = Witness::bytes_for(circuit);
  // Circuits with large witnesses have one a job.
  const size_t batch = std::clamp<size_t>((size_t{2} << 30) / witness, 1, Backend::kMaxWitnesses);
  const MsmProblem sums{
      .scalars = circuit.wide.size(), .batch = batch, .bit_entries = circuit.variables()};
  return batch * witness + best_msm_bytes<Fp2>(stream, sums) + kArenaSlack;
}

double wide_density(const Circuit& circuit, const HostPointIndex& index) {
  if (index.members == nullptr) return 1;
  const size_t samples = std::min<size_t>(circuit.wide.size(), 127);
  size_t members = 1;
  for (size_t i = 0; i < samples; ++i) {
    members += index.members->contains(circuit.wide.select(circuit.wide.size() * i / samples));
  }
  return static_cast<double>(members) / static_cast<double>(samples + 1);
}

std::vector<Sums> sums_in_one_pass(Worker& worker, Workspace workspace, const DeviceKey& key,
                                   std::span<const Witness* const> witnesses, Range variables,
                                   TaskContext& context) {
  const Circuit& circuit = key.file->circuit();
  const size_t batch = witnesses_at_once(worker.stream, circuit, workspace.left());
  std::vector<Sums> sums;
  for (const Range group : split({0, witnesses.size()}, batch)) {
    const std::vector<Sums> more =
        SumsRun(worker, key, context)
            .run(workspace, witnesses.subspan(group.begin, group.size()), variables);
    sums.insert(sums.end(), more.begin(), more.end());
  }
  return sums;
}

}  // namespace cuzk::gpu
