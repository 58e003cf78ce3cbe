// The folders' code. Each group has a file that instantiates it, so that they compile in parallel.
#pragma once

#include <bit>

#include "cuda/msm/adder_kernels.h"
#include "cuda/msm/fold.h"

namespace cuzk::gpu {

// One of the `bits` steps that leave in bucket 2^k of each row the sum of the buckets whose number
// has bit k set. Step s halves s + 1 segments: the one at 0, and the upper halves that earlier
// steps left at their own offsets.
template <class F>
struct FoldRows {
  static constexpr uint32_t kBlocks = kBucketBlocks<F>;

  Bucket<F>* buckets;
  uint32_t bits;
  uint32_t step;

  CUZK_HD void operator()(uint32_t i) const {
    const uint32_t half_bits = bits - 1 - step;
    const uint32_t segment = (i >> half_bits) % (step + 1);
    const uint32_t row = (i >> half_bits) / (step + 1);
    const uint32_t start = segment == 0 ? 0 : 1U << (bits - segment);
    Bucket<F>* low = buckets + (size_t{row} << bits) + start + (i & ((1U << half_bits) - 1));
    add_into(low, low + (1U << half_bits));
  }
};

template <class F>
struct GatherFolds {
  const Bucket<F>* buckets;
  uint32_t bits;
  Bucket<F>* out;

  CUZK_HD void operator()(uint32_t i) const {
    out[i] = buckets[(size_t{i / bits} << bits) + (1U << i % bits)];
  }
};

// A line is the buckets of a kite with one value of x, or with one value of y. Thread
// part * lines + line sums one part of one line.
template <class F>
struct SumLines {
  static constexpr uint32_t kBlocks = kBucketBlocks<F>;

  const Bucket<F>* buckets;
  Kite kite;
  uint32_t bits;
  uint32_t lines;
  uint32_t part_length;
  Bucket<F>* sums;

  CUZK_HD void operator()(uint32_t i) const {
    const uint32_t row = i % lines >> bits;
    const uint32_t fixed = i & ((1U << bits) - 1);
    const bool fixes_x = row % 2 == 0;
    const Bucket<F>* first = buckets + size_t{row / 2} * kite.count();
    Bucket<F> sum{};
    CUZK_NO_UNROLL
    for (uint32_t k = 0; k < part_length; ++k) {
      const uint32_t moving = i / lines * part_length + k;
      const uint32_t x = fixes_x ? fixed : moving;
      const uint32_t y = fixes_x ? moving : fixed;
      if (kite.contains(x, y)) sum += first[kite.index(x, y)];
    }
    sums[i] = sum;
  }
};

template <class F>
struct AddUpperHalf {
  static constexpr uint32_t kBlocks = kBucketBlocks<F>;

  Bucket<F>* sums;
  uint32_t half;

  CUZK_HD void operator()(uint32_t i) const { add_into(sums + i, sums + half + i); }
};

template <class F>
RowFolder<F>::RowFolder(const Stream& stream, Workspace& workspace, size_t rows, uint32_t bits)
    : stream_(stream), rows_(rows), bits_(bits), results_(workspace.take<Bucket<F>>(rows * bits)) {}

template <class F>
std::vector<Bucket<F>> RowFolder<F>::fold(Bucket<F>* buckets) const {
  for (uint32_t step = 0; step < bits_; ++step) {
    launch(stream_, rows_ * (step + 1) << (bits_ - 1 - step), FoldRows<F>{buckets, bits_, step});
  }
  std::vector<Bucket<F>> sums(rows_ * bits_);
  launch(stream_, sums.size(), GatherFolds<F>{buckets, bits_, results_});
  stream_.download(sums.data(), results_, sums.size());
  return sums;
}

// Lines are cut into enough parts to fill any card. In a large fold a part has at least 16 buckets,
// which keeps the parts' sums a fraction of the buckets' size. A small fold waits for its longest
// thread, so its parts are shorter.
inline uint32_t parts_of_a_line(Kite kite, size_t lines) {
  const auto parts = [&](size_t threads, size_t shortest) {
    return std::min(threads / lines, kite.lines() / shortest);
  };
  return std::bit_floor(
      std::max({size_t{1}, parts(size_t{3} << 19, 16), parts(size_t{1} << 16, 2)}));
}

template <class F>
KiteFolder<F>::KiteFolder(const Stream& stream, Workspace& workspace, size_t kites, Kite kite)
    : stream_(stream),
      kite_(kite),
      bits_(std::bit_width(kite.lines() - 1)),
      lines_(2 * kites << bits_),
      parts_(parts_of_a_line(kite, lines_)),
      line_sums_(workspace.take<Bucket<F>>(parts_ * lines_)),
      rows_(stream, workspace, 2 * kites, bits_) {}

template <class F>
std::vector<Bucket<F>> KiteFolder<F>::fold(const Bucket<F>* buckets) const {
  launch(stream_, parts_ * lines_,
         SumLines<F>{buckets, kite_, bits_, static_cast<uint32_t>(lines_),
                     static_cast<uint32_t>(divide_up(kite_.lines(), parts_)), line_sums_});
  for (size_t half = parts_ * lines_ / 2; half >= lines_; half /= 2) {
    launch(stream_, half, AddUpperHalf<F>{line_sums_, static_cast<uint32_t>(half)});
  }
  return rows_.fold(line_sums_);
}

}  // namespace cuzk::gpu
