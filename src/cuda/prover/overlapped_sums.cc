// A job's sums on a card that does not hold their points, computed beside the job's quotients.
//
// Such sums wait for the link, and quotients for the multipliers. So for each of A, B and L, the
// side worker streams the points through a small part of the arena. It adds those of the bits, and
// gathers the few that belong to wide variables. The main worker computes quotients in the rest of
// the arena until that pass has ended, and then sums the gathered points.
#include <future>

#include "cuda/msm/bit_sums.h"
#include "cuda/prover/sums_task.h"

namespace cuzk::gpu {
namespace {

// The side worker's pass over one vector.
class BitPass : TaskRun {
 public:
  BitPass(Worker& worker, const DeviceKey& key, TaskContext& context)
      : TaskRun(worker, key, context) {}

  // The witnesses need only their bits.
  template <class F>
  std::vector<Point<F>> run(Workspace workspace, const PointVector<F>& vector,
                            const HostPointIndex& index, std::span<const WitnessView> witnesses,
                            Range points, StoredPoint<F>* gathered) {
    BitSums<F> bits(streams_, workspace, witnesses.size());
    // Each buffer of points takes a third of the room, and the adder less than that.
    const size_t length = workspace.left() / 3 / sizeof(StoredPoint<F>);
    const auto staging = vector.stage(workspace, length);
    BucketAdder<F> adder(streams_, workspace, {length, bits.bucket_count()});
    const BorrowedAdder<F> borrowed{adder, workspace.take<uint32_t>(length), length};
    const auto add_slice = [&](const PointSlice<F>& slice) {
      throw_if_stopped(context_.stop);
      gather_wide_points(stream_, slice, index, key_.circuit.wide(), gathered);
      bits.add(borrowed, slice, index, witnesses);
    };
    try {
      bits.start();
      vector.for_each_slice(worker_.transfer, stream_, staging, points, context_.stop, add_slice);
      return bits.finish();
    } catch (...) {
      worker_.wait();
      throw;
    }
  }
};

// The main worker's sums over one vector's gathered points.
class WidePass : TaskRun {
 public:
  WidePass(Worker& worker, const DeviceKey& key, TaskContext& context)
      : TaskRun(worker, key, context) {}

  template <class F>
  std::vector<Point<F>> run(Workspace workspace, const PointSlice<F>& gathered,
                            const HostPointIndex& index, std::span<const Witness* const> witnesses,
                            Range variables) {
    Fr* values = workspace.take<Fr>(witnesses.size() * circuit_.wide.size());
    const Tuner::Trial trial =
        choose_plan<F>(wide_problem(circuit_, index, variables, witnesses.size()), workspace);
    Msm<F> msm(streams_, workspace, trial.plan, context_.stop);
    msm.start();
    const Stopwatch summing;
    // Each witness is uploaded while the one before it is summed.
    for (size_t i = 0; i < witnesses.size(); ++i, values += circuit_.wide.size()) {
      worker_.transfer.upload<Fr>(values, witnesses[i]->wide);
      msm.add(i, gathered, index, {nullptr, values, key_.circuit.wide()}, circuit_.wide);
    }
    std::vector<Point<F>> sums = msm.finish();
    worker_.tuner.record(trial, summing.elapsed());
    clock_.end(kWideStage<F>);
    clock_.report(context_.times);
    return sums;
  }
};

class OverlappedSums {
 public:
  OverlappedSums(Worker& main, Worker& side, Workspace main_room, Workspace side_room,
                 const DeviceKey& key, std::span<const Witness* const> witnesses,
                 TaskContext& context)
      : main_(main),
        side_(side),
        main_room_(main_room),
        side_room_(side_room),
        key_(key),
        witnesses_(witnesses),
        context_(context) {
    const Stopwatch uploading;
    for (const Witness* witness : witnesses) {
      auto* bits = side_room_.take<uint64_t>(witness->bits.size());
      main.transfer.upload<uint64_t>(bits, witness->bits);
      bits_.push_back({bits, nullptr, key.circuit.wide()});
    }
    context.times[Stage::kUpload] += uploading.elapsed();
  }

  template <class F>
  std::vector<Point<F>> sum(const PointVector<F>& vector, const HostPointIndex& index,
                            Range variables) {
    const Range points = index.points_of(variables);
    if (points.size() == 0) return std::vector<Point<F>>(witnesses_.size());
    Workspace side_room = side_room_;
    auto* gathered = side_room.take<StoredPoint<F>>(key_.file->circuit().wide.size());
    const uint64_t moved_before = side_.transfer.link().moved();
    std::future<std::vector<Point<F>>> pass = std::async(std::launch::async, [&] {
      side_.stream.card().select();
      TaskContext own{context_.stop};
      return BitPass(side_, key_, own).run(side_room, vector, index, bits_, points, gathered);
    });
    const QuotientOf quotient_of = [&](const Witness& witness) {
      return run_quotient(main_, main_room_, key_, witness, context_);
    };
    while (context_.do_a_quotient(quotient_of)) {
      if (pass.wait_for(Milliseconds::zero()) == std::future_status::ready) break;
    }
    // Only the time that no quotient filled counts, so that a job's stages add up.
    const Stopwatch waiting;
    std::vector<Point<F>> sums = pass.get();
    context_.times[Stage::kBitSums] += waiting.elapsed();
    context_.times.link_bytes += side_.transfer.link().moved() - moved_before;

    const std::vector<Point<F>> wide_sums =
        WidePass(main_, key_, context_)
            .run<F>(main_room_, {gathered, points, /*is_gathered=*/true}, index, witnesses_,
                    variables);
    for (size_t i = 0; i < sums.size(); ++i) sums[i] += wide_sums[i];
    return sums;
  }

 private:
  Worker& main_;
  Worker& side_;
  Workspace main_room_;
  Workspace side_room_;  // What the bits leave of it.
  const DeviceKey& key_;
  std::span<const Witness* const> witnesses_;
  std::vector<WitnessView> bits_;
  TaskContext& context_;
};

}  // namespace

size_t side_arena(const Circuit& circuit, size_t witnesses) {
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

bool is_worth_overlapping(const Stream& stream, KeyShape key, size_t witnesses, size_t arena,
                          size_t hot) {
  const size_t side_bytes = side_arena(key.circuit, witnesses);
  const size_t main_bytes = arena - std::min(arena, side_bytes);
  const VectorBytes whole = key.whole_bytes();
  return side_bytes != 0 && hot < whole[1] + whole[2] + whole[3] &&
         main_bytes >= quotient_arena(key).enough &&
         witnesses_at_once(stream, key.circuit, main_bytes) >= witnesses;
}

std::optional<std::vector<Sums>> run_sums_beside_quotients(
    Worker& main, Worker& side, Workspace workspace, const DeviceKey& key,
    std::span<const Witness* const> witnesses, Range variables, TaskContext& context) {
  const size_t hot = key.a.hot_bytes() + key.b.hot_bytes() + key.l.hot_bytes();
  const auto is_whole = [](const Witness* witness) { return witness->form == WitnessForm::kWhole; };
  if (!context.do_a_quotient || main.role != Worker::Role::kMain ||
      !std::ranges::all_of(witnesses, is_whole) ||
      !is_worth_overlapping(main.stream, *key.file, witnesses.size(), workspace.left(), hot)) {
    return std::nullopt;
  }
  const size_t side_bytes = side_arena(key.file->circuit(), witnesses.size());
  const Workspace side_room(workspace.take<uint8_t>(side_bytes), side_bytes);
  OverlappedSums sums(main, side, workspace, side_room, key, witnesses, context);
  return sum_each_vector(key, [&](const auto& vector, const HostPointIndex& index) {
    return sums.sum(vector, index, variables);
  });
}

}  // namespace cuzk::gpu
