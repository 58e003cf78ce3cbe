#include "cuda/msm/msm.h"
#include "cuda/runtime/launch.h"
#include "math/digits.h"
#include "math/domain.h"

namespace cuzk::gpu {
namespace {

CUZK_HD void append(const PackedScalars& packed, const Fr& integer, uint32_t point) {
  if (integer.is_zero()) return;
  const Fr negative = -integer;
  const bool negate = is_less(negative.montgomery, integer.montgomery);
  const uint32_t at = take_next(packed.count);
  packed.entries[at] = negate ? point | kNegated : point;
  for (size_t i = 0; i < FrTraits::kWords; ++i) {
    packed.words[i * packed.capacity + at] =
        negate ? negative.montgomery[i] : integer.montgomery[i];
  }
}

struct PackVector {
  const Fr* values;
  Fr plain_factor;  // Not in Montgomery form, and so neither is a product with it.
  uint32_t reversed_bits;
  uint32_t first;
  PackedScalars packed;

  CUZK_HD void operator()(uint32_t i) const {
    const uint32_t at = reversed_bits == 0 ? first + i : reverse_bits(first + i, reversed_bits);
    append(packed, values[at] * plain_factor, i);
  }
};

struct PackWitness {
  WitnessView witness;
  PointIndex index;
  uint32_t first_variable;
  uint32_t first_point;
  PackedScalars packed;

  CUZK_HD void operator()(uint32_t i) const {
    const uint32_t j = first_variable + i;
    if (!witness.wide.contains(j) || !index.contains(j)) return;
    append(packed, Fr{witness.wide_values[witness.wide.rank(j)].to_integer()},
           index.rank(j) - first_point);
  }
};

// Lists each scalar once for each of some windows. Digit d goes to the window's bucket |d| - 1.
struct ListDigits {
  PackedScalars packed;
  uint32_t count;
  Windows windows;
  uint32_t first_window;
  uint32_t end_window;
  uint32_t* keys;
  uint32_t* entries;

  CUZK_HD void operator()(uint32_t i) const {
    const auto word = [&](uint32_t k) { return packed.words[size_t{k} * packed.capacity + i]; };
    const uint32_t entry = packed.entries[i];
    for (uint32_t w = first_window, at = i; w < end_window; ++w, at += count) {
      const int32_t digit = signed_digit(word, windows.offset(w), windows.width(w));
      const uint32_t bucket = digit == 0 ? 0 : (digit < 0 ? -digit : digit) - 1;
      keys[at] = windows.first_bucket(w) - windows.first_bucket(first_window) + bucket;
      entries[at] = digit == 0 ? kNoPoint : digit < 0 ? entry ^ kNegated : entry;
    }
  }
};

// Horner's rule over the folded rows of one sum. Bucket b of a window counts b + 1 times.
template <class F>
Point<F> combine(const Windows& windows, const Point<F>* folds) {
  const uint32_t bits = windows.row_bits();
  Point<F> sum;
  for (uint32_t w = windows.count; w-- > 0;) {
    const Point<F>* low = folds + size_t{windows.first_row(w)} * (bits + 1);
    const Point<F>* high = w < windows.wide_count() ? low + bits + 1 : nullptr;
    for (uint32_t bit = windows.width(w); bit-- > 0;) {
      sum = sum.doubled();
      if (bit < bits) sum += low[bit];
      if (bit <= bits && high != nullptr) sum += high[bit];
    }
    sum += high != nullptr ? low[bits] + high[bits] : low[bits];
  }
  return sum;
}

}  // namespace

template <class F>
MsmPlan Msm<F>::plan(const Stream& stream, MsmProblem problem, size_t memory) {
  problem.in_g2 = std::is_same_v<F, Fp2>;
  problem.multiprocessors = stream.multiprocessors();
  return plan_msm(problem, memory, [&](const MsmPlan& plan) { return bytes_of(stream, plan); });
}

template <class F>
size_t Msm<F>::bytes_of(const Stream& stream, const MsmPlan& plan) {
  return Workspace::measure([&](Workspace& workspace) { Msm(stream, workspace, plan); });
}

template <class F>
Msm<F>::Msm(const Stream& stream, Workspace& workspace, const MsmPlan& plan, std::stop_token stop)
    : stream_(stream),
      plan_(plan),
      stop_(std::move(stop)),
      adder_(stream, workspace, plan.adder),
      packed_{workspace.take<uint32_t>(FrTraits::kWords * plan.slice),
              workspace.take<uint32_t>(plan.slice), workspace.take<uint32_t>(1),
              static_cast<uint32_t>(plan.slice)},
      buckets_(workspace.take<Point<F>>(plan.batch * plan.windows.buckets())),
      folds_(workspace.take<Point<F>>(plan.batch * plan.windows.rows() *
                                      (plan.windows.row_bits() + 1))) {}

template <class F>
void Msm<F>::start() {
  stream_.clear(buckets_, plan_.batch * plan_.windows.buckets());
}

template <class F>
void Msm<F>::add(const PointSlice<F>& slice, const ScalarVector& scalars) {
  for (const Range piece : split(slice.range, plan_.slice)) {
    stream_.clear(packed_.count, 1);
    launch(stream_, piece.size(),
           PackVector{scalars.values, Fr{scalars.factor.to_integer()}, scalars.reversed_bits,
                      static_cast<uint32_t>(piece.begin), packed_});
    add_packed(0, slice.points + (piece.begin - slice.range.begin));
  }
}

template <class F>
void Msm<F>::add(size_t which, const PointSlice<F>& slice, const PointIndex& index,
                 const WitnessView& witness, const RankedSet& wide, Range variables) {
  const Range ranks = {wide.rank(variables.begin), wide.rank(variables.end)};
  for (const Range piece : split(ranks, plan_.slice)) {
    const size_t first = wide.select(piece.begin);
    stream_.clear(packed_.count, 1);
    launch(stream_, wide.select(piece.end - 1) + 1 - first,
           PackWitness{witness, index, static_cast<uint32_t>(first),
                       static_cast<uint32_t>(slice.range.begin), packed_});
    add_packed(which, slice.points);
  }
}

template <class F>
void Msm<F>::add_packed(size_t which, const Affine<F>* points) {
  const uint32_t count = stream_.fetch(packed_.count);
  if (count == 0) return;
  const Windows& windows = plan_.windows;
  for (const Range group : split({0, windows.count}, plan_.windows_per_list(count))) {
    throw_if_stopped(stop_);
    const auto first = static_cast<uint32_t>(group.begin);
    const auto end = static_cast<uint32_t>(group.end);
    launch(stream_, count,
           ListDigits{packed_, count, windows, first, end, adder_.keys(), adder_.entries()});
    adder_.add(count * group.size(), points,
               buckets_ + which * windows.buckets() + windows.first_bucket(first),
               windows.first_bucket(end) - windows.first_bucket(first));
  }
}

template <class F>
std::vector<Point<F>> Msm<F>::finish() {
  const Windows& windows = plan_.windows;
  const std::vector<Point<F>> folds =
      adder_.fold(buckets_, plan_.batch * windows.rows(), windows.row_bits(), folds_);
  std::vector<Point<F>> sums(plan_.batch);
  for (size_t i = 0; i < sums.size(); ++i) {
    sums[i] = combine(windows, &folds[i * (folds.size() / sums.size())]);
  }
  return sums;
}

template class Msm<Fp>;
template class Msm<Fp2>;

}  // namespace cuzk::gpu
