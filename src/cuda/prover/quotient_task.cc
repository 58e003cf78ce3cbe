// A partition's quotient on the card: its rows, their transforms, and the sum over H.
// cpu/quotient.h explains the algebra of both forms of key.
#include "cuda/memory/packed_vector.h"
#include "cuda/prover/task_run.h"
#include "math/domain.h"

namespace cuzk::gpu {
namespace {

// For the tables that shift to the coset and back, and for smaller things.
size_t table_bytes(const Circuit& circuit) {
  return 2 * Ntt::powers_bytes(circuit.domain()) + kArenaSlack;
}

// The arena in which the witness lies beside two whole vectors.
size_t roomy_bytes(const Circuit& circuit) {
  return 2 * circuit.domain() * sizeof(Fr) + Witness::bytes_for(circuit) + table_bytes(circuit);
}

// In less, a published key's witness starts just ahead of the one vector and is overwritten. They
// span this many values, which also hold the outline that the witness is filled from.
size_t shared_values(const Circuit& circuit, size_t lead) {
  return std::max(lead + circuit.domain(), circuit.wide.size() + circuit.in_outline.size() + 64);
}

class QuotientRun : TaskRun {
 public:
  QuotientRun(Worker& worker, const DeviceKey& key, const Witness& witness, TaskContext& context)
      : TaskRun(worker, key, context), witness_(witness) {}

  G1 run(Workspace workspace, bool is_alone) {
    const bool is_roomy = workspace.left() >= roomy_bytes(circuit_);
    const ScalarVector scalars = transform(workspace, is_roomy);
    // The card is still at work on the transforms.
    key_.next_witness.replace(worker_.transfer, context_.next_witness);
    const Tuner::Trial trial =
        choose_plan<Fp>(quotient_problem(*key_.file, key_.h.cold_count()), workspace);
    const auto staging = PointVector<Fp>::Staging(workspace, slicing_of(trial.problem, trial.plan));
    Msm<Fp> msm(streams_, workspace, trial.plan, context_.stop);
    msm.start();
    const Stopwatch summing;
    key_.h.for_each_slice(worker_.transfer, stream_, staging, {0, key_.h.size()}, context_.stop,
                          [&](const SlicePair<Fp>& slice) { msm.add(slice, scalars); });
    const G1 sum = msm.finish()[0].get();
    if (is_alone) worker_.tuner.record(trial, summing.elapsed());
    clock_.end(Stage::kMsmH);
    clock_.report(context_.times);
    context_.times.plan =
        concat(is_roomy ? "two vectors and " : "one vector and ", trial.plan.windows, " windows",
               trial.plan.arithmetic == Arithmetic::kResidues ? " as residues" : "");
    return sum;
  }

 private:
  static constexpr Finish kByDegree{.scale = Finish::Scale::kDegree};

  // Leaves the scalars in memory that it takes from the workspace.
  ScalarVector transform(Workspace& workspace, bool is_roomy) {
    const Fr domain = Fr::from(circuit_.domain());
    if (key_.file->is_prepared()) {
      // The rows of the padding have no scalar, so their memory goes to the sum.
      Workspace rest = workspace;
      Fr* x = rest.take<Fr>(circuit_.domain());
      workspace.take<Fr>(circuit_.rows);
      is_roomy ? four_transforms(rest, x) : four_transforms_in_one_vector(rest, x);
      return {x, Fr::from(uint64_t{1} << 32) * domain.inverse()};
    }
    const Fr* x = is_roomy ? six_transforms(workspace) : six_transforms_in_one_vector(workspace);
    const Fr divisor = coset_shift().power(circuit_.domain()) - Fr::one();
    return {x, (domain * divisor).inverse(), circuit_.log_domain()};
  }

  void four_transforms(Workspace workspace, Fr* x) {
    const WitnessView values = upload(workspace, witness_);
    Fr* y = workspace.take<Fr>(circuit_.domain());
    transform_rows(values, RowValue::kShiftedA, x, {kByDegree, {}});
    transform_rows(values, RowValue::kShiftedB, y, {kByDegree, {}});
    key_.circuit.cross(stream_, values, x, y);
    clock_.end(Stage::kRows);
  }

  // The first of the two terms is zero wherever the shifted b is, so it takes little room while it
  // waits.
  void four_transforms_in_one_vector(Workspace workspace, Fr* x) {
    const WitnessView values = upload(workspace, witness_);
    PackedVector first_term = packed_vector(workspace);
    transform_rows(values, RowValue::kShiftedA, x, {kByDegree, {}});
    key_.circuit.scale(stream_, values, RowValue::kShiftedB, x);
    first_term.pack(x);
    transform_rows(values, RowValue::kShiftedB, x, {kByDegree, {}});
    key_.circuit.scale(stream_, values, RowValue::kShiftedA, x);
    first_term.combine_into(x, PackedVector::Combine::kAdd);
    clock_.end(Stage::kRows);
  }

  Fr* six_transforms(Workspace& kept) {
    Fr* x = kept.take<Fr>(circuit_.domain());
    Workspace workspace = kept;
    const WitnessView values = upload(workspace, witness_);
    Fr* y = workspace.take<Fr>(circuit_.domain());
    const Finish to_coset = shift_to_coset(workspace);
    transform_rows(values, RowValue::kA, x, {to_coset, {}});
    transform_rows(
        values, RowValue::kB, y,
        {to_coset, {.combine = Finish::Combine::kTimes, .other = x}, shift_from_coset(workspace)});
    transform_rows(values, RowValue::kProduct, x,
                   {{.combine = Finish::Combine::kSubtractFrom, .other = y}});
    return x;
  }

  // A witness may be as large as the vector, so the rows are written over it, and it is uploaded
  // once for each of a, b and a b.
  Fr* six_transforms_in_one_vector(Workspace& kept) {
    const size_t lead = DeviceCircuit::lead_of(circuit_);
    const size_t shared = shared_values(circuit_, lead);
    Fr* wide = kept.take<Fr>(shared);
    Fr* x = wide + lead;
    Workspace after_wide(reinterpret_cast<uint8_t*>(wide), shared * sizeof(Fr));
    after_wide.take<Fr>(circuit_.wide.size());
    Workspace workspace = kept;
    auto* bits = workspace.take<uint64_t>(witness_.bits.size());
    const Finish to_coset = shift_to_coset(workspace);
    const Finish from_coset = shift_from_coset(workspace);
    PackedVector waiting = packed_vector(workspace);
    const auto transform_anew = [&](RowValue what, Ntt::Chain chain) {
      stream_.wait();
      throw_if_stopped(context_.stop);
      clock_.end(Stage::kRows);
      key_.circuit.overwrite_witness(stream_, upload(after_wide, witness_, bits, wide), what, x);
      transform_values(x, chain);
    };

    transform_anew(RowValue::kA, {to_coset, {}});
    waiting.pack(x);
    transform_anew(RowValue::kB, {to_coset, {}});
    waiting.combine_into(x, PackedVector::Combine::kTimes);
    transform_values(x, {from_coset});
    waiting.pack(x);
    transform_anew(RowValue::kProduct, {Finish{}});
    waiting.combine_into(x, PackedVector::Combine::kSubtractFrom);
    clock_.end(Stage::kRows);
    return x;
  }

  // Both leave in `data` a chain of transforms that starts with an inverse one.
  void transform_rows(const WitnessView& witness, RowValue what, Fr* data, Ntt::Chain chain) {
    transform_values(data, chain, key_.circuit.read_rows(stream_, witness, what, data));
  }
  void transform_values(Fr* data, Ntt::Chain chain, const std::optional<RowReader>& rows = {}) {
    clock_.end(Stage::kRows);
    if (rows) {
      worker_.ntt.inverse(*rows, data, circuit_.log_domain(), chain);
    } else {
      worker_.ntt.inverse(data, circuit_.log_domain(), chain);
    }
    clock_.end(Stage::kNtt);
  }

  PackedVector packed_vector(const Workspace& workspace) const {
    return {stream_, worker_.transfer.link(), workspace, circuit_.domain(), *key_.waiting_room};
  }

  Finish shift_to_coset(Workspace& workspace) const {
    return worker_.ntt.powers(workspace, circuit_.log_domain(),
                              Fr::from(circuit_.domain()).inverse(), coset_shift());
  }

  Finish shift_from_coset(Workspace& workspace) const {
    return worker_.ntt.powers(workspace, circuit_.log_domain(), Fr::one(), coset_shift().inverse());
  }

  const Witness& witness_;
};

}  // namespace

MsmProblem quotient_problem(KeyShape key, size_t cold) {
  // With a prepared key, the rows of the padding have no scalar, nor do about three in ten of the
  // rest.
  MsmProblem problem{.scalars = key.count(KeyVector::kH), .density = key.is_prepared ? 0.7 : 1};
  problem.staged = cold;
  // With few hot points to sum meanwhile, the card waits for the first slice, so that is short.
  if (cold > problem.scalars / 2) problem.longest_slice = divide_up(problem.scalars, 8);
  return problem;
}

ArenaSizes quotient_arena(const Stream& stream, KeyShape key) {
  const Circuit& circuit = key.circuit;
  const size_t length = circuit.domain();
  const size_t vector = length * sizeof(Fr);
  const size_t live = key.is_prepared
                          ? vector + Witness::bytes_for(circuit)
                          : shared_values(circuit, DeviceCircuit::lead_of(circuit)) * sizeof(Fr) +
                                circuit.variables() / 8;
  const auto with_waiting = [&](size_t values) {
    return live + PackedVector::bytes_for(length, values) + table_bytes(circuit);
  };
  // The room of the waiting values is the MSM's afterwards, which needs that much to keep its pace.
  // A published key has more such values, and the host is to hold at most 3 GiB of them.
  const size_t roomy = roomy_bytes(circuit);
  const size_t least = std::min(roomy, with_waiting(length / (key.is_prepared ? 6 : 4)));
  // In the sealing circuits b is zero in about half of the rows.
  const size_t enough =
      std::clamp(with_waiting(key.is_prepared ? circuit.rows / 2 : length), least, roomy);
  const size_t quickest = vector + best_msm_bytes<Fp>(stream, quotient_problem(key)) + kArenaSlack;
  return {least, enough, roomy, std::max(roomy, quickest)};
}

G1 run_quotient(Worker& worker, Workspace workspace, const DeviceKey& key, const Witness& witness,
                TaskContext& context, bool is_alone) {
  return QuotientRun(worker, key, witness, context).run(workspace, is_alone);
}

}  // namespace cuzk::gpu
