// Kernels that add points into buckets, given a list of entries sorted by bucket.
// Every thread gets the same number of entries, so skewed buckets cost no more than even ones.
#pragma once

#include "cuda/msm/buckets.h"
#include "cuda/runtime/launch.h"

namespace cuzk::gpu {

// The blocks that fit a multiprocessor when a thread holds an XYZZ sum, or two affine points.
template <class F>
constexpr uint32_t kXyzzBlocks = std::is_same_v<F, Fp> ? 3 : 2;
template <class F>
constexpr uint32_t kAffineBlocks = std::is_same_v<F, Fp> ? 4 : 2;

// The points that a list of entries names.
template <class F>
struct NamedPoints {
  const Affine<F>* points;
  const uint32_t* entries;

  CUZK_HD F x(uint32_t i) const {
    const uint32_t entry = entries[i];
    return entry == kNoPoint ? F{} : points[entry & ~kNegated].x;
  }
  CUZK_HD Affine<F> operator[](uint32_t i) const {
    const uint32_t entry = entries[i];
    if (entry == kNoPoint) return {};
    const Affine<F> point = points[entry & ~kNegated];
    return (entry & kNegated) != 0 ? -point : point;
  }
};

// Affine points with their x and their y apart, so that reading the x alone wastes nothing.
template <class F>
struct PointPlanes {
  F* xs;
  F* ys;

  CUZK_HD F x(uint32_t i) const { return xs[i]; }
  CUZK_HD Affine<F> operator[](uint32_t i) const { return {xs[i], ys[i]}; }
  CUZK_HD void set(uint32_t i, const Affine<F>& point) const {
    xs[i] = point.x;
    ys[i] = point.y;
  }
};

// Thread t adds entries [t * run, (t + 1) * run) to their buckets. A bucket belongs to the thread
// that has its first entry; what a later thread has for it becomes that thread's carry. The carries
// are a shorter list of the same kind. Changing buckets takes no arithmetic, so warps stay
// together.
template <class F, class Source>
struct AddRuns {
  static constexpr uint32_t kBlocks = kXyzzBlocks<F>;

  Source source;
  const uint32_t* keys;
  uint32_t count;
  uint32_t run;
  Point<F>* buckets;
  Point<F>* carries;
  uint32_t* carry_keys;

  CUZK_HD void operator()(uint32_t thread) const {
    const uint32_t begin = thread * run;
    const uint32_t end = count - begin < run ? count : begin + run;
    carry_keys[thread] = keys[begin];
    uint32_t key = begin == 0 ? ~0U : keys[begin - 1];
    Point<F>* home = carries + thread;
    Point<F> sum{};
    for (uint32_t i = begin; i < end; ++i) {
      if (keys[i] != key) {
        key = keys[i];
        *home = sum;
        home = buckets + key;
        sum = *home;
      }
      sum += source[i];
    }
    *home = sum;
  }
};

// sums[i] = source[2i] + source[2i + 1], in affine form. Each thread shares one inversion among its
// pairs by Montgomery's trick, so a sum costs 5 products and a square.
template <class F, class Source>
struct AddPairs {
  static constexpr uint32_t kBlocks = kAffineBlocks<F>;

  Source source;
  StaggeredShares<kBlocks> shares;  // The first loop waits for memory, the second for products.
  PointPlanes<F> sums;

  CUZK_HD void operator()(uint32_t thread) const {
    const auto [begin, end] = shares.of(thread);
    if (begin >= end) return;
    F product = F::one();
    uint32_t i = begin;
    for (; i < end; i += kBlockThreads) {
      const F first = source.x(2 * i);
      const F second = source.x(2 * i + 1);
      F run = second - first;
      if (first.is_zero() || second.is_zero() || run.is_zero()) {
        const Affine<F> a = source[2 * i];
        if (!has_slope(a, source[2 * i + 1])) continue;
        if (run.is_zero()) run = a.y + a.y;
      }
      sums.ys[i] = product;
      product = product * run;
    }
    F inverse = product.inverse();
    while (i != begin) {
      i -= kBlockThreads;
      finish_pair(i, inverse);
    }
  }

 private:
  CUZK_HD static bool has_slope(const Affine<F>& a, const Affine<F>& b) {
    if (a.is_identity() || b.is_identity()) return false;
    return !(a.x == b.x) || (a.y == b.y && !a.y.is_zero());
  }

  // `inverse` comes as that of the runs up to this pair's, and leaves without this pair's.
  CUZK_HD void finish_pair(uint32_t i, F& inverse) const {
    const Affine<F> a = source[2 * i];
    const Affine<F> b = source[2 * i + 1];
    if (!has_slope(a, b)) {
      sums.set(i, a.is_identity() ? b : b.is_identity() ? a : Affine<F>{});
      return;
    }
    F run = b.x - a.x;
    F rise = b.y - a.y;
    if (run.is_zero()) {
      run = a.y + a.y;
      rise = thrice_the_square(a.x);
    }
    const F both_x = a.x + b.x;
    const F over_run = inverse * sums.ys[i];
    inverse = inverse * run;
    const F slope = rise * over_run;
    const F x = slope.squared() - both_x;
    sums.set(i, {x, slope * (a.x - x) - a.y});
  }

  CUZK_HD_CALL static F thrice_the_square(F x) {
    const F square = x.squared();
    return square + square + square;
  }
};

// One of the `bits` steps that leave, in each row of 2^bits buckets, the sum of them all in bucket
// 0, and in bucket 2^k the sum of those whose number has bit k set. Step s halves s + 1 segments:
// the one at 0, and the upper halves that earlier steps left at their own offsets.
template <class F>
struct FoldBuckets {
  static constexpr uint32_t kBlocks = kXyzzBlocks<F>;

  Point<F>* buckets;
  uint32_t bits;
  uint32_t step;

  CUZK_HD void operator()(uint32_t i) const {
    const uint32_t half_bits = bits - 1 - step;
    const uint32_t segment = (i >> half_bits) % (step + 1);
    const uint32_t row = (i >> half_bits) / (step + 1);
    const uint32_t start = segment == 0 ? 0 : 1U << (bits - segment);
    Point<F>* low = buckets + (size_t{row} << bits) + start + (i & ((1U << half_bits) - 1));
    Point<F> sum = *low;
    sum += low[1U << half_bits];
    *low = sum;
  }
};

// Packs each folded row's results: the sums by bit, then the total.
template <class F>
struct GatherFolds {
  const Point<F>* buckets;
  uint32_t bits;
  Point<F>* out;

  CUZK_HD void operator()(uint32_t i) const {
    const uint32_t bit = i % (bits + 1);
    out[i] = buckets[(size_t{i / (bits + 1)} << bits) + (bit == bits ? 0 : 1U << bit)];
  }
};

// How many of `count` ascending values are below `value`.
CUZK_HD uint32_t count_below(const uint32_t* values, uint32_t count, uint32_t value) {
  uint32_t low = 0;
  while (low < count) {
    const uint32_t middle = low + (count - low) / 2;
    if (values[middle] < value) {
      low = middle + 1;
    } else {
      count = middle;
    }
  }
  return low;
}

// The next three cut each bucket's entries into groups of 2^levels, padding the last.
struct FindBucketStarts {
  const uint32_t* keys;
  uint32_t count;
  uint32_t* starts;

  CUZK_HD void operator()(uint32_t bucket) const {
    starts[bucket] = count_below(keys, count, bucket);
  }
};

struct CountGroups {
  const uint32_t* starts;
  uint32_t levels;
  uint32_t* groups;

  CUZK_HD void operator()(uint32_t bucket) const {
    groups[bucket] = (starts[bucket + 1] - starts[bucket] + (1U << levels) - 1) >> levels;
  }
};

struct FindGroupBuckets {
  const uint32_t* first_groups;
  uint32_t buckets;
  uint32_t first;
  uint32_t* group_keys;

  CUZK_HD void operator()(uint32_t i) const {
    group_keys[i] = count_below(first_groups, buckets, first + i + 1) - 1;
  }
};

struct PadGroups {
  const uint32_t* entries;
  const uint32_t* starts;
  const uint32_t* first_groups;
  const uint32_t* group_keys;
  uint32_t first;
  uint32_t levels;
  uint32_t* padded;

  CUZK_HD void operator()(uint32_t i) const {
    const uint32_t bucket = group_keys[i >> levels];
    const uint32_t at = starts[bucket] + ((first - first_groups[bucket]) << levels) + i;
    padded[i] = at < starts[bucket + 1] ? entries[at] : kNoPoint;
  }
};

}  // namespace cuzk::gpu
