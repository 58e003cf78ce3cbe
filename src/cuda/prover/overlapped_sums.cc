// A job's sums, computed beside the job's quotients.
//
// On a card that does not hold their points, sums wait for the link, and quotients for the
// multipliers. So the side worker makes the first pass over each vector (gathered_sums.h) in a
// small part of the arena, while the main worker computes quotients in the rest. If the arena is
// large enough, the side worker makes the second passes too. Their many short kernels leave gaps,
// which the quotients fill.
#include <future>

#include "cuda/prover/gathered_sums.h"

namespace cuzk::gpu {
namespace {

// The two workers, and the part of the arena in which the main one computes quotients.
struct Overlap {
  Worker& main;
  Worker& side;
  Workspace main_room;
  const DeviceKey& key;
  TaskContext& context;

  // Has the side worker do some work, and the main one compute quotients until that has ended.
  template <class Work>
  std::invoke_result_t<Work, TaskContext&> beside_quotients(const Work& work) const {
    const uint64_t moved_before = side.transfer.link().moved();
    auto side_work = std::async(std::launch::async, [&] {
      side.stream.card().select();
      TaskContext own{context.stop};
      try {
        return work(own);
      } catch (...) {
        side.wait();
        throw;
      }
    });
    const QuotientOf quotient_of = [&](const Witness& witness) {
      return run_quotient(main, main_room, key, witness, context, /*is_alone=*/false);
    };
    while (context.do_a_quotient(quotient_of)) {
      if (side_work.wait_for(Milliseconds::zero()) == std::future_status::ready) break;
    }
    // Only the time that no quotient filled counts, so that a job's stages add up.
    const Stopwatch waiting;
    auto result = side_work.get();
    context.times[Stage::kBitSums] += waiting.elapsed();
    context.times.link_bytes += side.transfer.link().moved() - moved_before;
    return result;
  }
};

}  // namespace

size_t best_side_arena(const Stream& stream, const Circuit& circuit, size_t witnesses) {
  const size_t first = first_pass_bytes(circuit, witnesses);
  if (first == 0) return 0;
  return first + divide_up(best_second_pass_bytes(stream, circuit, witnesses), 4096) * 4096;
}

bool is_worth_overlapping(const Stream& stream, KeyShape key, size_t witnesses, size_t arena,
                          size_t hot) {
  const size_t side_bytes = first_pass_bytes(key.circuit, witnesses);
  const size_t main_bytes = arena - std::min(arena, side_bytes);
  const VectorBytes whole = key.whole_bytes();
  return side_bytes != 0 && hot < whole[1] + whole[2] + whole[3] &&
         main_bytes >= quotient_arena(key).enough &&
         main_bytes >= least_second_pass_bytes(stream, key.circuit, witnesses);
}

std::optional<std::vector<Sums>> run_sums_beside_quotients(
    Worker& main, Worker& side, Workspace workspace, const DeviceKey& key,
    std::span<const Witness* const> witnesses, Range variables, TaskContext& context) {
  if (!context.do_a_quotient || main.role != Worker::Role::kMain || !are_whole(witnesses)) {
    return std::nullopt;
  }
  const Circuit& circuit = key.file->circuit();
  const auto take_room = [&](size_t bytes) {
    return Workspace(workspace.take<uint8_t>(bytes), bytes);
  };
  const size_t best_side = best_side_arena(main.stream, circuit, witnesses.size());
  if (best_side != 0 &&
      workspace.left() >= best_side + best_quotient_arena(main.stream, *key.file)) {
    const Workspace side_room = take_room(best_side);
    return Overlap{main, side, workspace, key, context}.beside_quotients([&](TaskContext& own) {
      return run_sums(side, side_room, key, witnesses, variables, own);
    });
  }

  const size_t hot = key.a.hot_bytes() + key.b.hot_bytes() + key.l.hot_bytes();
  if (!is_worth_overlapping(main.stream, *key.file, witnesses.size(), workspace.left(), hot)) {
    return std::nullopt;
  }
  Workspace side_room = take_room(first_pass_bytes(circuit, witnesses.size()));
  const Overlap overlap{main, side, workspace, key, context};
  const GatheredSums sums(main, side_room, key, witnesses, variables, context);
  return sum_each_vector(key, [&](const auto& vector, const HostPointIndex& index) {
    auto halfway = overlap.beside_quotients(
        [&](TaskContext& own) { return sums.first_pass(side, side_room, vector, index, own); });
    return sums.second_pass(main, workspace, std::move(halfway), context);
  });
}

}  // namespace cuzk::gpu
