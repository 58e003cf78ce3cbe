// The sums of A, B and L for a circuit that has few wide variables, in two passes for each vector.
//
// The first pass reads the vector, adds the points of the bits, and gathers those of the wide
// variables. It needs little memory. The second sums the gathered points for each witness.
#include "cuda/msm/bit_sums.h"
#include "cuda/msm/equal_values.h"
#include "cuda/prover/sums_task.h"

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

// The points that the first pass has gathered, and each witness's sum over its bits.
template <class F>
struct Halfway {
  const StoredPoint<F>* points;
  double density;  // The share of the wide variables that have one.
  std::vector<Point<F>> sums;
};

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
    BucketAdder<F> adder(streams_, workspace, {longest_list, bits.bucket_count()},
                         vector.arithmetic());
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
  VectorSums<F> run(Workspace workspace, Halfway<F> halfway,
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
    VectorSums<F> sums{std::move(halfway.sums), msm.finish()};
    worker_.tuner.record(trial, summing.elapsed());
    clock_.end(kWideStage<F>);
    clock_.report(context_.times);
    return sums;
  }
};

// It is zero if the circuit has too many wide variables for two passes.
size_t first_pass_bytes(const Circuit& circuit, size_t witnesses) {
  // A circuit's wide variables are few if their points in G2 take a fraction of a quotient's room.
  const size_t gathered = circuit.wide.size() * sizeof(G2Affine);
  if (witnesses < 2 || gathered > circuit.domain() * sizeof(Fr) / 4 + kArenaSlack) return 0;
  const size_t bits = witnesses * (circuit.variables() / 8 + 512);
  // The buckets are counted twice, so that the adder's third has room for their counters.
  const size_t buckets = 2 * sizeof(G2) << witnesses;
  // In a PoRep, that gives slices of 65 MB in G2. Those in G1 also get half of `gathered`.
  const size_t slices = 3 * circuit.variables() / 2 + (size_t{1} << 17);
  return divide_up(gathered + bits + buckets + slices, 4096) * 4096;
}

// Makes the first passes on `worker`. second_pass(halfway, rest) completes a vector's sums, and may
// use what is left of the workspace.
template <class Second>
std::vector<Sums> gather_and_sum(Worker& worker, Workspace workspace, const DeviceKey& key,
                                 std::span<const Witness* const> witnesses, Range variables,
                                 TaskContext& context, const Second& second_pass) {
  const Circuit& circuit = key.file->circuit();
  const Stopwatch uploading;
  std::vector<WitnessView> views;
  for (const Witness* witness : witnesses) {
    auto* bits = workspace.take<uint64_t>(witness->bits.size());
    worker.transfer.upload<uint64_t>(bits, witness->bits);
    views.push_back({bits, nullptr, key.circuit.wide()});
  }
  context.times[Stage::kUpload] += uploading.elapsed();
  const auto sum = [&]<class F>(const PointVector<F>& vector, const HostPointIndex& index) {
    Workspace rest = workspace;
    auto* gathered = rest.take<StoredPoint<F>>(circuit.wide.size());
    std::vector<Point<F>> sums =
        FirstPass(worker, key, context)
            .run(rest, vector, index, views, index.points_of(variables), gathered);
    return second_pass(Halfway<F>{gathered, wide_density(circuit, index), std::move(sums)}, rest);
  };
  return sum_each_vector(key, sum);
}

}  // namespace

TaskNeeds sums_needs(const Stream& stream, const Circuit& circuit, size_t witnesses) {
  TaskNeeds needs{.best_one_pass = best_one_pass_bytes(stream, circuit),
                  .first_pass = first_pass_bytes(circuit, witnesses)};
  if (needs.first_pass == 0) return needs;
  const MsmProblem problem = merged_problem(circuit, witnesses);
  const MsmPlan least{EisensteinBase::kMostDigits, 1, divide_up(problem.scalars, 16), witnesses, 0,
                      problem.bit_buckets};
  const size_t merger = merger_bytes(stream, circuit);
  needs.least_second_pass = merger + Msm<Fp2>::bytes_of(stream, least);
  needs.best_second_pass = divide_up(merger + best_msm_bytes<Fp2>(stream, problem), 4096) * 4096;
  return needs;
}

std::vector<Sums> sums_in_two_passes(Worker& worker, Workspace workspace, const DeviceKey& key,
                                     std::span<const Witness* const> witnesses, Range variables,
                                     TaskContext& context) {
  return gather_and_sum(
      worker, workspace, key, witnesses, variables, context, [&](auto halfway, Workspace rest) {
        return SecondPass(worker, key, context).run(rest, std::move(halfway), witnesses);
      });
}

std::vector<Sums> sums_with_first_passes_beside(Worker& side, Workspace side_part, Worker& main,
                                                CardMemory& memory, const DeviceKey& key,
                                                std::span<const Witness* const> witnesses,
                                                Range variables, TaskContext& context) {
  return gather_and_sum(
      side, side_part, key, witnesses, variables, context, [&](auto halfway, Workspace /*rest*/) {
        const CardMemory::Room room = memory.borrow_main_part(context.stop);
        return main.run(context, [&] {
          return SecondPass(main, key, context).run(room.arena, std::move(halfway), witnesses);
        });
      });
}

}  // namespace cuzk::gpu
