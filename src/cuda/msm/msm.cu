#include <bit>

#include "cuda/memory/slicing.h"
#include "cuda/msm/msm.h"
#include "cuda/runtime/launch.h"
#include "math/curve.h"
#include "math/domain.h"

namespace cuzk::gpu {
namespace {

// Writes a row of `count` keys for each window. The keys are those of KeyForm::kTurned, for the
// buckets of all the windows that share the list.
struct DigitWriter {
  EisensteinBase base;
  uint32_t windows_per_list;
  uint32_t count;
  uint32_t* keys;

  CUZK_HD void write(uint32_t i, const Fr::Words& integer) const {
    const Kite kite = base.kite();
    const uint32_t buckets = kite.count();
    // The windows come from the highest down, so the first list is the one that may be short.
    uint32_t in_list = (base.digits() - 1) % windows_per_list + 1;
    uint32_t row = in_list;
    base.recode(integer, [&](uint32_t window, const EisensteinDigit& digit) {
      if (row == 0) row = in_list = windows_per_list;
      const uint32_t key =
          ((2 - digit.turns) * in_list + --row) * buckets + kite.index(digit.x, digit.y);
      keys[size_t{window} * count + i] =
          digit.x == 0 ? kNoKey : key | (digit.is_negative ? kNegated : 0);
    });
  }
};

// The words of a value's Montgomery form are taken as the scalar. That is off by a constant factor,
// which costs one multiplication of the finished sum and not one for each scalar.
struct RecodeVector {
  static constexpr size_t kLeavesSharedBytes = kSortSharedBytes;

  const Fr* values;
  uint32_t reversed_bits;
  uint32_t first;
  DigitWriter digits;

  CUZK_HD void operator()(uint32_t i) const {
    const uint32_t at = reversed_bits == 0 ? first + i : reverse_bits(first + i, reversed_bits);
    digits.write(i, Fr{values[at]}.montgomery);
  }
};

// A witness has many small values, whose high digits are zero only in their plain form.
struct RecodeWitness {
  static constexpr size_t kLeavesSharedBytes = kSortSharedBytes;

  WitnessView witness;
  PointIndex index;
  uint32_t first_variable;
  uint32_t first_wide;
  uint32_t first_point;
  DigitWriter digits;
  uint32_t* entries;

  CUZK_HD void operator()(uint32_t i) const {
    const uint32_t j = first_variable + i;
    if (!witness.wide.contains(j)) return;
    const uint32_t rank = witness.wide.rank(j);
    const bool has_point = index.contains(j);
    entries[rank - first_wide] = has_point ? index.rank(j) - first_point : 0;
    digits.write(rank - first_wide, (has_point ? witness.wide_values[rank] : Fr{}).to_integer());
  }
};

template <class F>
struct GatherWide {
  static constexpr size_t kLeavesSharedBytes = kSortSharedBytes;

  RankedSetView wide;
  PointIndex index;
  uint32_t first_variable;
  uint32_t first_point;
  const StoredPoint<F>* points;
  StoredPoint<F>* gathered;

  CUZK_HD void operator()(uint32_t i) const {
    const uint32_t j = first_variable + i;
    if (wide.contains(j) && index.contains(j)) {
      gathered[wide.rank(j)] = points[index.rank(j) - first_point];
    }
  }
};

// The sum of 2^k folds[k].
template <class Sum>
Sum weigh_bits(std::span<const Sum> folds) {
  Sum sum{};
  for (size_t bit = folds.size(); bit-- > 0;) (sum = sum.doubled()) += folds[bit];
  return sum;
}

// Horner's rule over the windows of one sum. Bucket (x, y) counts x + y (1 + lambda) times.
template <class Sum>
Sum combine(const EisensteinBase& base, uint32_t bits, std::span<const Sum> folds) {
  Sum sum{};
  for (size_t window = base.digits(); window-- > 0;) {
    const Sum higher = sum;
    for (uint32_t bit = std::bit_width(base.base()) - 1; bit-- > 0;) {
      sum = sum.doubled();
      if ((base.base() >> bit & 1) != 0) sum += higher;
    }
    const Sum by_y = weigh_bits(folds.subspan((2 * window + 1) * bits, bits));
    sum += weigh_bits(folds.subspan(2 * window * bits, bits));
    sum += by_y;
    sum += times_lambda(by_y);
  }
  return sum;
}

ListLimits limits_of(const MsmPlan& plan, const Kite& kite) {
  return {std::max(plan.slice * plan.windows_per_list, plan.bit_entries),
          std::max(size_t{3} * kite.count() * plan.windows_per_list, plan.bit_buckets)};
}

}  // namespace

template <class F>
void gather_wide_points(const Stream& stream, const PointSlice<F>& slice,
                        const HostPointIndex& index, RankedSetView wide, StoredPoint<F>* gathered) {
  const Range variables = index.variables_of(slice.range);
  launch(stream, variables.size(),
         GatherWide<F>{wide, index.on_card, static_cast<uint32_t>(variables.begin),
                       static_cast<uint32_t>(slice.range.begin), slice.points, gathered});
}

template <class F>
std::vector<MsmPlan> Msm<F>::plans(const Stream& stream, MsmProblem problem,
                                   const CardProfile& card, size_t memory) {
  problem.in_g2 = std::is_same_v<F, Fp2>;
  return rank_plans(problem, card, memory,
                    [&](const MsmPlan& plan) { return bytes_of(stream, plan); });
}

template <class F>
size_t Msm<F>::bytes_of(const Stream& stream, const MsmPlan& plan) {
  return Workspace::measure([&](Workspace& workspace) { Msm({stream, stream}, workspace, plan); });
}

template <class F>
Msm<F>::Msm(const SumStreams& streams, Workspace& workspace, const MsmPlan& plan,
            std::stop_token stop)
    : streams_(streams),
      plan_(plan),
      base_(plan.windows),
      stop_(std::move(stop)),
      buckets_(workspace.take<Bucket<F>>(plan.batch * plan.windows * base_.kite().count())),
      after_fold_(workspace),
      folder_(streams.adding, after_fold_, plan.batch * plan.windows, base_.kite()),
      adder_(streams, workspace, limits_of(plan, base_.kite()), plan.arithmetic),
      room_{workspace.take<uint32_t>(std::max(plan.slice * plan.windows, plan.bit_entries)),
            workspace.take<uint32_t>(plan.slice)} {
  if (after_fold_.left() < workspace.left()) workspace = after_fold_;
}

template <class F>
BorrowedAdder<F> Msm<F>::lend_adder() {
  return {adder_, room_.keys, limits_of(plan_, base_.kite()).entries};
}

template <class F>
void Msm<F>::start() {
  const Event scalars_made(streams_.adding);
  streams_.adding.clear(buckets_, plan_.batch * plan_.windows * base_.kite().count());
  scalars_made.wait();
}

template <class F>
void Msm<F>::add(const SlicePair<F>& slice, const ScalarVector& scalars, size_t which) {
  factor_ = scalars.factor * Fr{{1}};  // The Montgomery form of this 1 / R is the integer 1.
  for (const RangePair& piece : split_pair({slice[0].range, slice[1].range}, plan_.slice)) {
    const auto border = static_cast<uint32_t>(piece[0].size());
    const auto count = static_cast<uint32_t>(border + piece[1].size());
    std::array<const StoredPoint<F>*, 2> points{};
    for (const uint32_t part : {0, 1}) {
      points.at(part) = slice.at(part).points + (piece.at(part).begin - slice.at(part).range.begin);
      launch(streams_.sorting, piece.at(part).size(),
             RecodeVector{
                 scalars.values, scalars.reversed_bits, static_cast<uint32_t>(piece.at(part).begin),
                 DigitWriter{base_, plan_.windows_per_list, count, room_.keys + part * border}});
    }
    add_digits(which, {points[0], border, points[1]}, nullptr, count);
  }
}

template <class F>
void Msm<F>::add(size_t which, const SlicePair<F>& slice, const HostPointIndex& index,
                 const WitnessView& witness, const RankedSet& wide) {
  const HostPointIndex among_wide{&wide};
  const auto wide_of = [&](const PointSlice<F>& part) {
    return among_wide.points_of(index.variables_of(part.range));
  };
  const auto hot_points = static_cast<uint32_t>(slice[0].range.size());
  const ListPoints<F> points{slice[0].points, hot_points, slice[1].points};
  for (const RangePair& piece : split_pair({wide_of(slice[0]), wide_of(slice[1])}, plan_.slice)) {
    const auto border = static_cast<uint32_t>(piece[0].size());
    const auto count = static_cast<uint32_t>(border + piece[1].size());
    for (const uint32_t part : {0, 1}) {
      const Range variables = among_wide.variables_of(piece.at(part));
      launch(streams_.sorting, variables.size(),
             RecodeWitness{
                 witness, index.on_card, static_cast<uint32_t>(variables.begin),
                 static_cast<uint32_t>(piece.at(part).begin),
                 static_cast<uint32_t>(slice.at(part).range.begin - part * hot_points),
                 DigitWriter{base_, plan_.windows_per_list, count, room_.keys + part * border},
                 room_.entries + part * border});
    }
    add_digits(which, points, room_.entries, count);
  }
}

template <class F>
void Msm<F>::add_digits(size_t which, const ListPoints<F>& points, const uint32_t* entries,
                        size_t count) {
  const size_t buckets = base_.kite().count();
  for (const Range windows : split({0, plan_.windows}, plan_.windows_per_list)) {
    throw_if_stopped(stop_);
    adder_.add({room_.keys + windows.begin * count, entries, static_cast<uint32_t>(count),
                static_cast<uint32_t>(windows.size())},
               KeyForm::kTurned, points,
               buckets_ + (which * plan_.windows + windows.begin) * buckets,
               windows.size() * buckets);
  }
}

template <class F>
std::vector<std::future<Point<F>>> Msm<F>::finish() {
  const auto complete = [base = base_, bits = folder_.bits(),
                         factor = factor_](const std::vector<Bucket<F>>& own) {
    const Point<F> sum = to_point(combine(base, bits, std::span(own)));
    return factor ? multiply(sum.to_affine(), *factor) : sum;
  };
  const std::vector<Bucket<F>> folds = folder_.fold(buckets_);
  std::vector<std::future<Point<F>>> sums;
  for (const auto [begin, end] : split({0, folds.size()}, folds.size() / plan_.batch)) {
    const std::vector own(folds.data() + begin, folds.data() + end);
    sums.push_back(std::async(complete, own));
  }
  return sums;
}

template void gather_wide_points(const Stream&, const PointSlice<Fp>&, const HostPointIndex&,
                                 RankedSetView, StoredPoint<Fp>*);
template void gather_wide_points(const Stream&, const PointSlice<Fp2>&, const HostPointIndex&,
                                 RankedSetView, StoredPoint<Fp2>*);
template class Msm<Fp>;
template class Msm<Fp2>;

}  // namespace cuzk::gpu
