#include "cuda/prover/tasks.h"

#include "cuda/msm/bit_sums.h"
#include "math/domain.h"

namespace cuzk::gpu {
namespace {

// For tables, and for the MSMs of circuits whose vectors are tiny.
constexpr size_t kSlack = size_t{4} << 20;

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

// The arena in which a quotient keeps its witness beside both vectors.
size_t roomy_bytes(const Circuit& circuit) {
  return 2 * circuit.domain() * sizeof(Fr) + Witness::bytes_for(circuit) + kSlack;
}

// With less, the witness starts just ahead of one vector and is overwritten. They span this many
// values, which also hold the outline that the witness is filled from.
size_t shared_values(const Circuit& circuit, size_t lead) {
  return std::max(lead + circuit.domain(), circuit.wide.size() + circuit.in_outline.size() + 64);
}

// With a prepared key, the rows of the padding have no scalar, nor do about three in ten of the
// rest.
MsmProblem quotient_problem(const KeyFile& file) {
  const Circuit& circuit = file.circuit();
  const double used = static_cast<double>(circuit.rows) / static_cast<double>(circuit.domain());
  return {.scalars = file.count(KeyVector::kH), .density = file.is_prepared() ? 0.7 * used : 1};
}

// One run of a task on a worker.
class TaskRun {
 public:
  TaskRun(Worker& worker, const DeviceKey& key, TaskContext& context)
      : worker_(worker),
        stream_(worker.stream),
        streams_{worker.stream, worker.sorting},
        key_(key),
        circuit_(key.file->circuit()),
        context_(context),
        clock_(stream_) {
    throw_if_stopped(context.stop);
  }

  G1 quotient(Workspace workspace, const Witness& witness) {
    const ScalarVector scalars = transform(workspace, witness);
    const auto staging = key_.h.stage(workspace);
    MsmProblem problem = quotient_problem(*key_.file);
    problem.longest_slice = staging.length;
    const Tuner::Trial trial = choose_plan<Fp>(problem, workspace);
    Msm<Fp> msm(streams_, workspace, trial.plan, context_.stop);
    msm.start();
    const Stopwatch summing;
    key_.h.for_each_slice(worker_.transfer, stream_, staging, {0, key_.h.size()}, context_.stop,
                          [&](const PointSlice<Fp>& slice) { msm.add(slice, scalars); });
    const G1 sum = msm.finish()[0];
    worker_.tuner.record(trial, summing.elapsed());
    clock_.end(Stage::kMsmH);
    clock_.report(context_.times);
    return sum;
  }

  void sums(Workspace workspace, std::span<const Witness* const> witnesses, Range variables,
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
  WitnessView upload(Workspace& workspace, const Witness& witness) {
    auto* bits = workspace.take<uint64_t>(witness.bits.size());
    Fr* wide = workspace.take<Fr>(circuit_.wide.size());
    return upload(workspace, witness, bits, wide);
  }

  WitnessView upload(Workspace rest, const Witness& witness, uint64_t* bits, Fr* wide) {
    worker_.transfer.upload<uint64_t>(bits, witness.bits);
    if (witness.form == WitnessForm::kWhole) {
      worker_.transfer.upload<Fr>(wide, witness.wide);
    } else {
      Fr* given = rest.take<Fr>(witness.wide.size());
      worker_.transfer.upload<Fr>(given, witness.wide);
      key_.filler.fill(stream_, rest, key_.circuit, bits, given, wide);
    }
    clock_.end(Stage::kUpload);
    return {bits, wide, key_.circuit.wide()};
  }

  // Leaves in `data` a chain of transforms of some rows' values, starting with the inverse.
  void transform_rows(const WitnessView& witness, RowValue what, Fr* data, Ntt::Chain chain) {
    clock_.end(Stage::kNtt);
    const RowReader rows = key_.circuit.read_rows(stream_, witness, what, data);
    clock_.end(Stage::kRows);
    worker_.ntt.inverse(rows, data, circuit_.log_domain(), chain);
  }

  // Leaves the scalars in memory that it takes from the workspace.
  ScalarVector transform(Workspace& workspace, const Witness& witness) {
    if (!key_.file->is_prepared() && workspace.left() < roomy_bytes(circuit_)) {
      return six_transforms_in_place(workspace, witness);
    }
    Fr* x = workspace.take<Fr>(circuit_.domain());
    return key_.file->is_prepared() ? four_transforms(workspace, witness, x)
                                    : six_transforms(workspace, witness, x);
  }

  ScalarVector coefficients_in(const Fr* x) const {
    const Fr divisor = coset_shift().power(circuit_.domain()) - Fr::one();
    return {x, (Fr::from(circuit_.domain()) * divisor).inverse(), circuit_.log_domain()};
  }

  Finish shift_to_coset(Workspace& workspace) const {
    return worker_.ntt.powers(workspace, circuit_.log_domain(),
                              Fr::from(circuit_.domain()).inverse(), coset_shift());
  }

  Finish shift_from_coset(Workspace& workspace) const {
    return worker_.ntt.powers(workspace, circuit_.log_domain(), Fr::one(), coset_shift().inverse());
  }

  static Finish times(const Fr* other) {
    return {.combine = Finish::Combine::kTimes, .other = other};
  }
  static Finish subtract_from(const Fr* other) {
    return {.combine = Finish::Combine::kSubtractFrom, .other = other};
  }

  // cpu/quotient.h explains both forms. They leave their result in x, and use one more vector.
  ScalarVector six_transforms(Workspace workspace, const Witness& witness, Fr* x) {
    const WitnessView values = upload(workspace, witness);
    Fr* y = workspace.take<Fr>(circuit_.domain());
    const Finish to_coset = shift_to_coset(workspace);
    transform_rows(values, RowValue::kA, x, {to_coset, {}});
    transform_rows(values, RowValue::kB, y, {to_coset, times(x), shift_from_coset(workspace)});
    transform_rows(values, RowValue::kProduct, x, {subtract_from(y)});
    clock_.end(Stage::kNtt);
    return coefficients_in(x);
  }

  // The same, when a witness as large as a vector has no room of its own: b and then a b are
  // written over it, so it is uploaded twice.
  ScalarVector six_transforms_in_place(Workspace& kept, const Witness& witness) {
    const size_t lead = DeviceCircuit::lead_of(circuit_);
    const size_t shared = shared_values(circuit_, lead);
    Fr* wide = kept.take<Fr>(shared);
    Fr* x = wide + lead;
    Workspace after_wide(reinterpret_cast<uint8_t*>(wide), shared * sizeof(Fr));
    after_wide.take<Fr>(circuit_.wide.size());
    Workspace workspace = kept;
    auto* bits = workspace.take<uint64_t>(witness.bits.size());
    Fr* y = workspace.take<Fr>(circuit_.domain());
    const auto overwrite = [&](const WitnessView& values, RowValue what, Ntt::Chain chain) {
      clock_.end(Stage::kNtt);
      key_.circuit.overwrite_witness(stream_, values, what, x);
      clock_.end(Stage::kRows);
      worker_.ntt.inverse(x, circuit_.log_domain(), chain);
    };

    const WitnessView values = upload(after_wide, witness, bits, wide);
    const Finish to_coset = shift_to_coset(workspace);
    transform_rows(values, RowValue::kA, y, {to_coset});
    overwrite(values, RowValue::kB, {to_coset, {}});
    worker_.ntt.forward(y, circuit_.log_domain(), {times(x), shift_from_coset(workspace)});
    clock_.end(Stage::kNtt);
    stream_.wait();
    overwrite(upload(after_wide, witness, bits, wide), RowValue::kProduct, {subtract_from(y)});
    clock_.end(Stage::kNtt);
    return coefficients_in(x);
  }

  ScalarVector four_transforms(Workspace workspace, const Witness& witness, Fr* x) {
    const WitnessView values = upload(workspace, witness);
    Fr* y = workspace.take<Fr>(circuit_.domain());
    const Finish by_degree{.scale = Finish::Scale::kDegree};
    transform_rows(values, RowValue::kShiftedA, x, {by_degree, {}});
    transform_rows(values, RowValue::kB, y, {by_degree, {}});
    clock_.end(Stage::kNtt);
    key_.circuit.cross(stream_, values, x, y);
    clock_.end(Stage::kRows);
    return {x, Fr::from(uint64_t{1} << 32) * Fr::from(circuit_.domain()).inverse()};
  }

  template <class F>
  Tuner::Trial choose_plan(MsmProblem problem, const Workspace& workspace) {
    problem.in_g2 = std::is_same_v<F, Fp2>;
    return worker_.tuner.choose(problem, workspace.left(), [&](const MsmPlan& plan) {
      return Msm<F>::bytes_of(stream_, plan);
    });
  }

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

  Worker& worker_;
  const Stream& stream_;
  const SumStreams streams_;
  const DeviceKey& key_;
  const Circuit& circuit_;
  TaskContext& context_;
  StageClock clock_;
};

template <class F>
size_t best_msm_bytes(const Stream& stream, const MsmProblem& problem) {
  return Msm<F>::bytes_of(
      stream, Msm<F>::plans(stream, problem, CardProfile::nominal(stream.card()), SIZE_MAX)[0]);
}

}  // namespace

ArenaNeeds arena_needs(const Stream& stream, const KeyFile& file) {
  const Circuit& circuit = file.circuit();
  const size_t vector = circuit.domain() * sizeof(Fr);
  const size_t witness = Witness::bytes_for(circuit);
  // Circuits with large witnesses have one a job.
  const size_t batch = std::clamp<size_t>((size_t{2} << 30) / witness, 1, Backend::kMaxWitnesses);
  const MsmProblem sums{
      .scalars = circuit.wide.size(), .batch = batch, .bit_entries = circuit.variables()};
  const size_t roomy = roomy_bytes(circuit);
  const size_t in_place =
      roomy +
      (shared_values(circuit, DeviceCircuit::lead_of(circuit)) - circuit.domain()) * sizeof(Fr) -
      circuit.wide.size() * sizeof(Fr);
  const size_t for_quotient = vector + best_msm_bytes<Fp>(stream, quotient_problem(file));
  const size_t for_sums = batch * witness + best_msm_bytes<Fp2>(stream, sums);
  return {file.is_prepared() ? roomy : std::min(roomy, in_place),
          std::max({roomy, for_quotient + kSlack, for_sums + kSlack})};
}

G1 run_quotient(Worker& worker, Workspace workspace, const DeviceKey& key, const Witness& witness,
                TaskContext& context) {
  return TaskRun(worker, key, context).quotient(workspace, witness);
}

std::vector<Sums> run_sums(Worker& worker, Workspace workspace, const DeviceKey& key,
                           std::span<const Witness* const> witnesses, Range variables,
                           TaskContext& context) {
  // The witnesses may take a third of the arena, and so may their bit sums' buckets.
  size_t batch = std::clamp<size_t>(workspace.left() / 3 / Witness::bytes_for(key.file->circuit()),
                                    1, Backend::kMaxWitnesses);
  while (batch > 1 && sizeof(G2) << batch > workspace.left() / 3) --batch;
  std::vector<Sums> sums(witnesses.size());
  for (const Range group : split({0, witnesses.size()}, batch)) {
    TaskRun(worker, key, context)
        .sums(workspace, witnesses.subspan(group.begin, group.size()), variables,
              std::span(sums).subspan(group.begin, group.size()));
  }
  return sums;
}

}  // namespace cuzk::gpu
