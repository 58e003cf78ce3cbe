#include "cuda/prover/gathered_sums.h"

#include "cuda/msm/bit_sums.h"
#include "cuda/msm/equal_values.h"

namespace cuzk::gpu {
namespace {

// The share of a PoRep's wide values that differ from all earlier ones. It only guides the plan.
constexpr double kDistinctShare = 0.6;

MsmProblem merged_problem(const Circuit& circuit, size_t witnesses, double density = 1) {
  const size_t groups = EqualValueMerger<Fp>::most_groups(circuit.wide.size());
  return {.scalars = circuit.wide.size() + groups,
          .density = density * kDistinctShare * 8 / 9,  // A ninth of the scalars are the groups'.
          .batch = witnesses,
          .bit_buckets = groups};
}

size_t merger_bytes(const Stream& stream, const Circuit& circuit) {
  return Workspace::measure([&](Workspace& workspace) {
    EqualValueMerger<Fp2>({stream, stream}, workspace, circuit.wide.size());
  });
}

class FirstPass : TaskRun {
 public:
  FirstPass(Worker& worker, const DeviceKey& key, TaskContext& context)
      : TaskRun(worker, key, context) {}

  template <class F>
  std::vector<Point<F>> run(Workspace workspace, const PointVector<F>& vector,
                            const HostPointIndex& index, std::span<const WitnessView> witnesses,
                            Range points, StoredPoint<F>* gathered) {
    constexpr size_t kLongestSlice = size_t{1} << 23;
    BitSums<F> bits(streams_, workspace, witnesses.size());
    // Each buffer of points takes a third of the room, and the adder less than that.
    const size_t length = std::min(workspace.left() / 3 / sizeof(StoredPoint<F>), kLongestSlice);
    const typename PointVector<F>::Staging staging(workspace, vector.slicing_for(points, length));
    const size_t longest_list = staging.slicing.cold_length == 0 ? 2 * length : length;
    BucketAdder<F> adder(streams_, workspace, {longest_list, bits.bucket_count()});
    const BorrowedAdder<F> borrowed{adder, workspace.take<uint32_t>(longest_list), longest_list};
    const auto add_slice = [&](const SlicePair<F>& slice) {
      for (const PointSlice<F>& part : slice) {
        throw_if_stopped(context_.stop);
        gather_wide_points(stream_, part, index, key_.circuit.wide(), gathered);
        bits.add(borrowed, part, index, witnesses);
      }
    };
    stream_.clear(gathered, circuit_.wide.size());
    bits.start();
    vector.for_each_slice(worker_.transfer, stream_, staging, points, context_.stop, add_slice);
    std::vector<Point<F>> sums = bits.finish();
    clock_.end(Stage::kBitSums);
    clock_.report(context_.times);
    return sums;
  }
};

class SecondPass : TaskRun {
 public:
  SecondPass(Worker& worker, const DeviceKey& key, TaskContext& context)
      : TaskRun(worker, key, context) {}

  template <class F>
  std::vector<Point<F>> run(Workspace workspace, GatheredSums::Halfway<F> halfway,
                            std::span<const Witness* const> witnesses) {
    const EqualValueMerger<F> merger(streams_, workspace, circuit_.wide.size());
    const Tuner::Trial trial =
        choose_plan<F>(merged_problem(circuit_, witnesses.size(), halfway.density), workspace);
    Msm<F> msm(streams_, workspace, trial.plan, context_.stop);
    msm.start();
    const Stopwatch summing;
    // A witness is uploaded once the one before it is sorted, while that one is added.
    for (size_t i = 0; i < witnesses.size(); ++i) {
      worker_.transfer.upload<Fr>(merger.values(), witnesses[i]->wide);
      msm.add(merger.merge(msm.lend_adder(), halfway.points), {merger.values()}, i);
    }
    const std::vector<Point<F>> wide_sums = msm.finish();
    for (size_t i = 0; i < wide_sums.size(); ++i) halfway.sums[i] += wide_sums[i];
    worker_.tuner.record(trial, summing.elapsed());
    clock_.end(kWideStage<F>);
    clock_.report(context_.times);
    return std::move(halfway.sums);
  }
};

}  // namespace

size_t first_pass_bytes(const Circuit& circuit, size_t witnesses) {
  // A circuit's wide variables are few if their points in G2 take a fraction of a quotient's room.
  const size_t gathered = circuit.wide.size() * sizeof(G2Affine);
  if (witnesses < 2 || gathered > circuit.domain() * sizeof(Fr) / 4 + kArenaSlack) return 0;
  const size_t bits = witnesses * (circuit.variables() / 8 + 512);
  // The buckets are counted twice, so that the adder's third has room for their counters.
  const size_t buckets = 2 * sizeof(G2) << witnesses;
  // That gives a slice of about 100 MB in a full-size circuit.
  const size_t slices = 2 * circuit.variables() + (size_t{1} << 17);
  return divide_up(gathered + bits + buckets + slices, 4096) * 4096;
}

size_t least_second_pass_bytes(const Stream& stream, const Circuit& circuit, size_t witnesses) {
  const MsmProblem problem = merged_problem(circuit, witnesses);
  const MsmPlan plan{EisensteinBase::kMostDigits, 1, divide_up(problem.scalars, 16), witnesses, 0,
                     problem.bit_buckets};
  return merger_bytes(stream, circuit) + Msm<Fp2>::bytes_of(stream, plan);
}

size_t best_second_pass_bytes(const Stream& stream, const Circuit& circuit, size_t witnesses) {
  return merger_bytes(stream, circuit) +
         best_msm_bytes<Fp2>(stream, merged_problem(circuit, witnesses));
}

GatheredSums::GatheredSums(Worker& worker, Workspace& workspace, const DeviceKey& key,
                           std::span<const Witness* const> witnesses, Range variables,
                           TaskContext& context)
    : key_(key),
      witnesses_(witnesses),
      variables_(variables),
      gathered_(workspace.take<G2Affine>(key.file->circuit().wide.size())) {
  const Stopwatch uploading;
  for (const Witness* witness : witnesses) {
    auto* bits = workspace.take<uint64_t>(witness->bits.size());
    worker.transfer.upload<uint64_t>(bits, witness->bits);
    bits_.push_back({bits, nullptr, key.circuit.wide()});
  }
  context.times[Stage::kUpload] += uploading.elapsed();
}

template <class F>
GatheredSums::Halfway<F> GatheredSums::first_pass(Worker& worker, Workspace workspace,
                                                  const PointVector<F>& vector,
                                                  const HostPointIndex& index,
                                                  TaskContext& context) const {
  auto* gathered = static_cast<StoredPoint<F>*>(gathered_);
  return {gathered, wide_density(key_.file->circuit(), index),
          FirstPass(worker, key_, context)
              .run(workspace, vector, index, bits_, index.points_of(variables_), gathered)};
}

template <class F>
std::vector<Point<F>> GatheredSums::second_pass(Worker& worker, Workspace workspace,
                                                Halfway<F> halfway, TaskContext& context) const {
  return SecondPass(worker, key_, context).run<F>(workspace, std::move(halfway), witnesses_);
}

template GatheredSums::Halfway<Fp> GatheredSums::first_pass(Worker&, Workspace,
                                                            const PointVector<Fp>&,
                                                            const HostPointIndex&,
                                                            TaskContext&) const;
template GatheredSums::Halfway<Fp2> GatheredSums::first_pass(Worker&, Workspace,
                                                             const PointVector<Fp2>&,
                                                             const HostPointIndex&,
                                                             TaskContext&) const;
template std::vector<G1> GatheredSums::second_pass(Worker&, Workspace, Halfway<Fp>,
                                                   TaskContext&) const;
template std::vector<G2> GatheredSums::second_pass(Worker&, Workspace, Halfway<Fp2>,
                                                   TaskContext&) const;

}  // namespace cuzk::gpu
