// Kernels that add the points of a schedule into buckets. schedule.h explains runs and pieces.
#pragma once

#include "cuda/msm/adder.h"
#include "cuda/residues/stored.h"
#include "cuda/runtime/launch.h"

namespace cuzk::gpu {

// *sum += *other, as a call, so that the kernels that seldom need it stay small.
template <class Sum>
CUZK_HD_CALL void add_into(Sum* sum, const Sum* other) {
  Sum total = *sum;
  total += *other;
  *sum = total;
}

// The points that a run of entries names.
template <class F>
struct RunPoints {
  ListPoints<F> points;
  const uint32_t* entries;
  Run run;

  CUZK_HD uint32_t entry_at(uint32_t i) const { return entries[run[i]]; }
  CUZK_HD StoredPoint<F> operator[](uint32_t i) const { return point_of(entry_at(i)); }

  CUZK_HD StoredPoint<F> point_of(uint32_t entry) const {
    const StoredPoint<F>* point = points.at(entry & ~kNegated);
    if constexpr (std::is_same_v<F, Fp>) {
      const bool is_negated = (entry & kNegated) != 0;
      return {*(is_negated ? &point->z : &point->y), *(is_negated ? &point->y : &point->z)};
    } else {
      return (entry & kNegated) != 0 ? -*point : *point;
    }
  }
};

// The same, for points that are stored as residues. It gives them in Montgomery form.
template <class F>
struct ResidueRunPoints : RunPoints<F> {
  const StoredResidues* form;

  CUZK_HD StoredPoint<F> operator[](uint32_t i) const {
    using Coordinates = std::array<Fp, sizeof(StoredPoint<F>) / sizeof(Fp)>;
    const uint32_t entry = this->entry_at(i);
    auto coordinates = __builtin_bit_cast(Coordinates, this->point_of(entry & ~kNegated));
    CUZK_NO_UNROLL
    for (Fp& coordinate : coordinates) coordinate = form->to_montgomery(coordinate);
    const auto point = __builtin_bit_cast(StoredPoint<F>, coordinates);
    return (entry & kNegated) != 0 ? -point : point;
  }
};

template <class Sum, class Points>
CUZK_HD_CALL void add_run_carefully(Sum* home, Points points) {
  for (uint32_t i = 0; i < points.run.count; ++i) {
    const Sum point = Sum::from(points[i]);
    add_into(home, &point);
  }
}

// Whether a sum that was made without branches must be made again with care.
CUZK_HD bool may_have_failed(const Hessian& sum) { return sum.has_failed(); }
CUZK_HD bool may_have_failed(const G2& sum) { return sum.is_identity(); }

// Both add a run's points to *home. The loop has no branch. If it met the identity among the
// points, or a point equal to the sum so far, the result shows that, and the run is added again
// with care.
CUZK_HD void add_run(Hessian* home, const RunPoints<Fp>& points) {
  if (points.run.count == 0) return;
  Hessian start = *home;
  uint32_t next = 0;
  if (start.is_identity()) {
    const HessianAffine first = points[next++];
    start = {Fp::one(), first.y, first.z};
  }
  Hessian::Law::Triple sum = start.triple();
  // Each entry is read one addition early, so that a point waits for memory once and not twice.
  uint32_t entry = points.entry_at(next < points.run.count ? next : 0);
  CUZK_NO_UNROLL
  while (next < points.run.count) {
    const HessianAffine point = points.point_of(entry);
    if (++next < points.run.count) entry = points.entry_at(next);
    sum = Hessian::Law::add(sum, point);
  }
  const Hessian result = Hessian::from(sum);
  if (may_have_failed(result)) {
    add_run_carefully(home, points);
  } else {
    *home = result;
  }
}

CUZK_HD void add_run(G2* home, const RunPoints<Fp2>& points) {
  if (points.run.count == 0) return;
  G2 sum = *home;
  uint32_t next = 0;
  if (sum.is_identity()) sum = G2::from(points[next++]);
  bool met_identity = false;
  CUZK_NO_UNROLL
  for (; next < points.run.count; ++next) {
    const G2Affine point = points[next];
    met_identity |= point.y.is_zero();
    sum.add_distinct(point);
  }
  if (met_identity || may_have_failed(sum)) {
    add_run_carefully(home, points);
  } else {
    *home = sum;
  }
}

// *home becomes the sum of some points and itself, or with `turns`, of them and lambda times
// itself.
template <class F>
struct RunTask {
  Bucket<F>* home;
  RunPoints<F> points;
  bool turns;

  CUZK_HD void turn() const {
    if (turns && !home->is_identity()) home->x = times_lambda(*home).x;
  }
};

// The runs that one launch adds. Without `buckets` they are the pieces of the shared runs, each of
// which gets a sum of its own. With them they are the runs of one phase. Turned keys have three
// phases, and each first multiplies the bucket by lambda. That is Horner's rule, and since
// lambda^3 = 1 it leaves what the bucket held before unchanged.
template <class F>
struct Runs {
  Schedule schedule;
  ListPoints<F> points;
  Bucket<F>* piece_sums;
  Bucket<F>* buckets = nullptr;
  uint32_t first_key = 0;
  bool turns = false;

  // Comes before task(i) is done.
  CUZK_HD void begin(uint32_t i) const {
    if (buckets == nullptr) piece_sums[schedule.shared[i].piece] = {};
  }

  CUZK_HD RunTask<F> task(uint32_t i) const {
    if (buckets == nullptr) {
      const uint32_t piece = schedule.shared[i].piece;
      const Run run = {piece << schedule.piece_bits, 1U << schedule.piece_bits};
      return {piece_sums + piece, {points, schedule.list.entries, run}, false};
    }
    const uint32_t key = schedule.order[first_key + i];
    return {
        buckets + (key - first_key), {points, schedule.list.entries, schedule.run_of(key)}, turns};
  }
};

// Adds to each bucket of a phase what is left of the sums of its run's pieces.
template <class F>
struct AddLastSums {
  static constexpr uint32_t kBlocks = kBucketBlocks<F>;

  Runs<F> runs;

  CUZK_HD void operator()(uint32_t i) const {
    const RunTask<F> task = runs.task(i);
    const uint32_t first = runs.schedule.first_piece(task.points.run);
    const uint32_t sums = Schedule::sums_after(runs.schedule.piece_count(task.points.run), ~0U);
    for (uint32_t k = 0; k < sums; ++k) add_into(task.home, runs.piece_sums + first + k);
  }
};

// Adds with care the runs that the kernel of residues has left. Bit k of left[i] stands for run
// i * runs_a_word + k.
template <class F>
struct AddLeftRuns {
  static constexpr uint32_t kBlocks = kBucketBlocks<F>;

  Runs<F> runs;
  const uint32_t* left;
  uint32_t runs_a_word;
  const StoredResidues* form;

  CUZK_HD void operator()(uint32_t i) const {
    for (uint32_t bits = left[i], run = i * runs_a_word; bits != 0; bits >>= 1, ++run) {
      if (bits % 2 == 0) continue;
      const RunTask<F> task = runs.task(run);
      task.turn();
      add_run_carefully(task.home, ResidueRunPoints<F>{task.points, form});
    }
  }
};

// Adds each run on one thread, in Montgomery form.
template <class F>
struct AddRuns {
  static constexpr uint32_t kBlocks = kBucketBlocks<F>;
  static constexpr size_t kLeavesSharedBytes = std::is_same_v<F, Fp> ? kSortSharedBytes : 0;

  Runs<F> runs;

  CUZK_HD void operator()(uint32_t i) const {
    runs.begin(i);
    const RunTask<F> task = runs.task(i);
    task.turn();
    add_run(task.home, task.points);
  }
};

// One round of adding up the sums of each run's pieces. What is left lies at the run's first
// pieces.
template <class F>
struct AddPieceSums {
  static constexpr uint32_t kBlocks = kBucketBlocks<F>;

  Schedule schedule;
  uint32_t round;
  Bucket<F>* sums;

  CUZK_HD void operator()(uint32_t i) const {
    const auto [piece, key] = schedule.shared[i];
    const Run run = schedule.run_of(key);
    const uint32_t before = Schedule::sums_after(schedule.piece_count(run), round);
    const uint32_t after = Schedule::sums_after(before, 1);
    const uint32_t first = schedule.first_piece(run);
    if (piece - first >= after) return;
    for (uint32_t other = piece + after; other < first + before; other += after) {
      add_into(sums + piece, sums + other);
    }
  }
};

}  // namespace cuzk::gpu
