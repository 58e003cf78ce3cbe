#include "math/buckets.h"

#include <numeric>
#include <utility>

#include "base/buffer.h"
#include "base/error.h"
#include "math/blst_group.h"

namespace cuzk {
namespace {

// An inversion takes about as long as ten additions, and a longer batch would not stay in the
// cache.
constexpr size_t kLongestBatch = 512;
constexpr size_t kPointsInAChunk = 4096;
constexpr size_t kFewestBucketsInAPart = 1024;
// With fewer parts, threads would be idle for longer while the last ones are finished.
constexpr size_t kPartsForAThread = 16;
// Points and buckets are fetched from memory this many additions before they are needed.
constexpr size_t kLookAhead = 8;

// Computes in place, where the field's operators would return a result that must then be copied.
template <auto Operation, class F, class... Operands>
void set(F& result, const Operands&... operands) {
  using Element = typename Blst<F>::Element;
  Operation(reinterpret_cast<Element*>(&result), reinterpret_cast<const Element*>(&operands)...);
}

// Rewrites rise / run with a denominator in Fp, which is cheaper to invert in a batch than Fp2.
void make_run_real(Fp& /*rise*/, Fp& /*run*/) {}
void make_run_real(Fp2& rise, Fp2& run) {
  set<blst_fp2_mul>(rise, rise, Fp2{run.re, -run.im});
  set<blst_fp_add>(run.re, run.re.squared(), run.im.squared());
}
Fp& real_part(Fp& value) { return value; }
Fp& real_part(Fp2& value) { return value.re; }

void scale(Fp& value, const Fp& factor) { set<blst_fp_mul>(value, value, factor); }
void scale(Fp2& value, const Fp& factor) {
  scale(value.re, factor);
  scale(value.im, factor);
}

template <class F>
void prefetch(const Affine<F>& point) {
  const char* bytes = reinterpret_cast<const char*>(&point);
  for (size_t offset = 0; offset < sizeof(point); offset += 64) __builtin_prefetch(bytes + offset);
  __builtin_prefetch(bytes + sizeof(point) - 1);
}

// Entries by the part of the buckets that they go to, so that each part can be left to one thread.
class SortedEntries {
 public:
  SortedEntries(size_t buckets, size_t points, size_t most_for_a_point, const ListEntries& list,
                ThreadPool& pool)
      : shift_(std::bit_width(
                   std::max(kFewestBucketsInAPart, buckets / (kPartsForAThread * pool.size()))) -
               1),
        parts_(divide_up(buckets, size_t{1} << shift_)),
        entries_(points * most_for_a_point),
        starts_(divide_up(points, kPointsInAChunk)) {
    pool.for_ranges(points, kPointsInAChunk, [&](Range chunk) {
      std::vector<BucketEntry> listed;
      listed.reserve(chunk.size() * most_for_a_point);
      list(chunk, listed);
      std::vector<size_t>& starts = starts_[chunk.begin / kPointsInAChunk];
      starts.resize(parts_ + 1);
      starts[0] = chunk.begin * most_for_a_point;
      for (const BucketEntry entry : listed) ++starts[entry.bucket >> shift_];
      // Each of these is a part's end, until the part has been filled from the back.
      std::partial_sum(starts.begin(), starts.end(), starts.begin());
      for (const BucketEntry entry : listed) entries_[--starts[entry.bucket >> shift_]] = entry;
    });
  }

  size_t parts() const { return parts_; }
  std::vector<BucketEntry> of_part(size_t part) const {
    std::vector<BucketEntry> all;
    for (const std::vector<size_t>& starts : starts_) {
      all.insert(all.end(), entries_.data() + starts[part], entries_.data() + starts[part + 1]);
    }
    return all;
  }

 private:
  size_t shift_;
  size_t parts_;
  Buffer<BucketEntry> entries_;
  std::vector<std::vector<size_t>> starts_;  // By chunk of the points, and then by part.
};

}  // namespace

template <class F>
BatchAdder<F>::BatchAdder(size_t count) : pairs_(std::clamp<size_t>(count, 1, kLongestBatch)) {}

template <class F>
void BatchAdder<F>::add(Affine<F>& bucket, const Affine<F>& point, bool subtracts) {
  while (size_ == pairs_.size()) add_batch();
  if (!point.is_identity()) take(bucket, point, subtracts);
}

template <class F>
void BatchAdder<F>::finish() {
  while (size_ > 0) add_batch();
}

// The point is not the identity, and the batch has room for a pair.
template <class F>
void BatchAdder<F>::take(Affine<F>& bucket, const Affine<F>& point, bool subtracts) {
  using Field = Blst<F>;
  if (bucket.is_identity()) {
    bucket = subtracts ? -point : point;
    return;
  }
  Pair& pair = pairs_[size_];
  F& run = pair.run;
  set<Field::kAdd>(pair.sum_of_x, point.x, bucket.x);
  if (subtracts) {
    set<Field::kSubtract>(run, bucket.x, point.x);
    set<Field::kAdd>(pair.rise, bucket.y, point.y);
  } else {
    set<Field::kSubtract>(run, point.x, bucket.x);
    set<Field::kSubtract>(pair.rise, point.y, bucket.y);
  }
  pair.point = bucket;
  pair.bucket = &bucket;
  bucket = {};
  if (run.is_zero()) {
    if (!pair.rise.is_zero()) return;  // The points are opposite.
    // The tangent. Neither curve has a point with y = 0.
    const F xx = pair.point.x.squared();
    pair.rise = xx + xx + xx;
    run = pair.point.y + pair.point.y;
  }
  make_run_real(pair.rise, run);
  if (size_ == 0) {
    pair.product = real_part(run);
  } else {
    set<blst_fp_mul>(pair.product, pairs_[size_ - 1].product, real_part(run));
  }
  ++size_;
}

template <class F>
void BatchAdder<F>::add_batch() {
  using Field = Blst<F>;
  // At step i of the loop, this is the inverse of the product of the runs of pairs 0 to i.
  Fp inverse = pairs_[size_ - 1].product.inverse();
  F step;
  for (size_t i = size_; i-- > 0;) {
    Pair& pair = pairs_[i];
    F& slope = pair.rise;
    Fp& over_run = i > 0 ? pairs_[i - 1].product : inverse;
    if (i > 0) {
      scale(over_run, inverse);
      scale(inverse, real_part(pair.run));
    }
    scale(slope, over_run);
    set<Field::kSquare>(step, slope);
    set<Field::kSubtract>(pair.sum_of_x, step, pair.sum_of_x);  // This is the sum's x.
    set<Field::kSubtract>(step, pair.point.x, pair.sum_of_x);
    set<Field::kProduct>(step, step, slope);
    set<Field::kSubtract>(pair.point.y, step, pair.point.y);
  }
  // Each sum makes at most one new pair, which overwrites no pair that is yet to come.
  const size_t sums = std::exchange(size_, 0);
  for (size_t i = 0; i < sums; ++i) {
    take(*pairs_[i].bucket, {pairs_[i].sum_of_x, pairs_[i].point.y}, /*subtracts=*/false);
  }
}

template <class F>
void fill_buckets(std::span<Affine<F>> buckets, std::span<const Affine<F>> points,
                  size_t most_for_a_point, const ListEntries& list, ThreadPool& pool,
                  const std::stop_token& stop) {
  const SortedEntries sorted(buckets.size(), points.size(), most_for_a_point, list, pool);
  pool.for_each(sorted.parts(), [&](size_t part) {
    throw_if_stopped(stop);
    const std::vector<BucketEntry> entries = sorted.of_part(part);
    BatchAdder<F> adder(entries.size());
    for (size_t i = 0; i < entries.size(); ++i) {
      if (i + kLookAhead < entries.size()) {
        prefetch(buckets[entries[i + kLookAhead].bucket]);
        prefetch(points[entries[i + kLookAhead].point]);
      }
      adder.add(buckets[entries[i].bucket], points[entries[i].point], entries[i].subtracts);
    }
    adder.finish();
  });
}

template class BatchAdder<Fp>;
template class BatchAdder<Fp2>;
template void fill_buckets(std::span<G1Affine>, std::span<const G1Affine>, size_t,
                           const ListEntries&, ThreadPool&, const std::stop_token&);
template void fill_buckets(std::span<G2Affine>, std::span<const G2Affine>, size_t,
                           const ListEntries&, ThreadPool&, const std::stop_token&);

}  // namespace cuzk
