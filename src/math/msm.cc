#include "math/msm.h"

#include <atomic>
#include <mutex>
#include <optional>

#include "base/error.h"
#include "math/blst_group.h"
#include "math/buckets.h"
#include "math/digits.h"

namespace cuzk {
namespace {

// A scalar has 255 bits, and its top digit may get a carry.
constexpr uint32_t kDigitBits = 256;
// The buckets of 12 windows take 3 GiB in G2. Those of 11 would take 11 GiB.
constexpr uint32_t kFewestWindows = 12;
constexpr uint32_t kMostWindows = 64;
constexpr size_t kBucketsInAPiece = 4096;

template <class F>
Point<F> small_multiple(const Point<F>& point, size_t factor) {
  Point<F> result;
  for (int bit = std::bit_width(factor); bit-- > 0;) {
    result = result.doubled();
    if ((factor >> bit & 1) != 0) result += point;
  }
  return result;
}

// Returns the sum of (first + k) points[k].
template <class F>
Point<F> running_sum(std::span<const Affine<F>> points, size_t first) {
  Point<F> of_later_points;
  Point<F> total;
  for (size_t k = points.size(); k-- > 0;) {
    total += of_later_points;
    of_later_points += points[k];
  }
  return total + small_multiple(of_later_points, first);
}

// The same for a power of two of points, in half the time. They are laid out as a table, whose rows
// and columns are added up in batches, so that only those sums need a running sum.
template <class F>
Point<F> weighted_sum(std::span<const Affine<F>> points, size_t first) {
  const size_t shift = std::bit_width(points.size()) / 2;
  std::vector<Affine<F>> columns(size_t{1} << shift);
  std::vector<Affine<F>> rows(points.size() >> shift);
  BatchAdder<F> adder(2 * points.size());
  for (size_t k = 0; k < points.size(); ++k) {
    adder.add(columns[k & (columns.size() - 1)], points[k]);
    adder.add(rows[k >> shift], points[k]);
  }
  adder.finish();
  return running_sum<F>(columns, first) + small_multiple(running_sum<F>(rows, 0), columns.size());
}

// A hash table of indices into the scalars, which any number of threads may fill at once.
class SeenScalars {
 public:
  explicit SeenScalars(std::span<const Fr> scalars)
      : scalars_(scalars), slots_(std::bit_ceil(2 * scalars.size())) {}

  // Returns the index of an equal scalar if the table has one, and otherwise tries to enter i.
  std::optional<uint32_t> find_or_enter(uint32_t i) {
    const Fr::Words& words = scalars_[i].montgomery;
    const uint64_t hash = (uint64_t{words[1]} << 32 | words[0]) * kGoldenRatio >> 32;
    for (size_t probe = 0; probe < kMostProbes; ++probe) {
      std::atomic_ref slot(slots_[(hash + probe) & (slots_.size() - 1)]);
      uint32_t found = 0;
      if (slot.compare_exchange_strong(found, i + 1)) break;
      if (scalars_[found - 1] == scalars_[i]) return found - 1;
    }
    return std::nullopt;
  }

 private:
  static constexpr uint64_t kGoldenRatio = 0x9e3779b97f4a7c15;
  // A caller chooses some of a witness's values, and could make their hashes collide.
  static constexpr size_t kMostProbes = 16;

  std::span<const Fr> scalars_;
  Buffer<uint32_t> slots_;  // An index plus one, or zero.
};

}  // namespace

ScalarWindows::ScalarWindows(size_t points) {
  for (uint32_t count = kFewestWindows; count <= kMostWindows; ++count) {
    std::vector<Window> windows;
    uint32_t bit = 0;
    uint32_t bucket = 0;
    // The narrow windows come first. Their buckets get more points, so they should be begun first.
    for (uint32_t left = count; left > 0; --left) {
      const uint32_t width = (kDigitBits - bit) / left;
      windows.push_back({bit, width, bucket});
      bit += width;
      bucket += 1U << (width - 1);
    }
    const size_t cost = count * points + 2 * size_t{bucket};
    if (cost >= additions) continue;
    all = std::move(windows);
    buckets = bucket;
    additions = cost;
  }
}

template <class F>
SlicedMsm<F>::SlicedMsm(size_t count, ThreadPool& pool, std::stop_token stop)
    : windows_(count), buckets_(windows_.buckets), pool_(pool), stop_(std::move(stop)) {}

template <class F>
void SlicedMsm<F>::add(std::span<const Affine<F>> points, std::span<const Fr> scalars) {
  require(points.size() == scalars.size(), ErrorCode::kInternal, "an MSM needs a scalar a point");
  const auto list = [&](Range range, std::vector<BucketEntry>& entries) {
    for (uint32_t i = range.begin; i < range.end; ++i) {
      if (scalars[i].is_zero()) continue;
      const Fr::Words integer = scalars[i].to_integer();
      const auto word = [&](uint32_t index) { return integer[index]; };
      for (const ScalarWindows::Window& window : windows_.all) {
        const int32_t digit = signed_digit(word, window.first_bit, window.width);
        if (digit != 0)
          entries.push_back({window.first_bucket + std::abs(digit) - 1, i, digit < 0});
      }
    }
  };
  fill_buckets<F>(buckets_, points, windows_.all.size(), list, pool_, stop_);
}

template <class F>
Point<F> SlicedMsm<F>::total() const {
  std::vector<std::pair<size_t, Range>> pieces;
  for (size_t w = 0; w < windows_.all.size(); ++w) {
    const size_t count = size_t{1} << (windows_.all[w].width - 1);
    for (const Range piece : split({0, count}, kBucketsInAPiece)) pieces.emplace_back(w, piece);
  }
  std::vector<Point<F>> by_window(windows_.all.size());
  std::mutex mutex;
  pool_.for_each(pieces.size(), [&](size_t i) {
    throw_if_stopped(stop_);
    const auto [w, piece] = pieces[i];
    const Point<F> sum = weighted_sum<F>(
        {&buckets_[windows_.all[w].first_bucket + piece.begin], piece.size()}, piece.begin + 1);
    const std::scoped_lock lock(mutex);
    by_window[w] += sum;
  });
  Point<F> total;
  for (size_t w = by_window.size(); w-- > 0;) {
    total = small_multiple(total, size_t{1} << windows_.all[w].width) + by_window[w];
  }
  return total;
}

template <class F>
Point<F> msm(std::span<const Affine<F>> points, std::span<const Fr> scalars, ThreadPool& pool,
             const std::stop_token& stop) {
  SlicedMsm<F> sum(points.size(), pool, stop);
  sum.add(points, scalars);
  return sum.total();
}

// Only scalars that are not in the table become zero, so no thread reads one that another writes.
template <class F>
void merge_equal_scalars(std::span<Affine<F>> points, std::span<Fr> scalars, ThreadPool& pool,
                         const std::stop_token& stop) {
  SeenScalars seen(scalars);
  const auto list = [&](Range range, std::vector<BucketEntry>& entries) {
    for (uint32_t i = range.begin; i < range.end; ++i) {
      if (scalars[i].is_zero()) continue;
      if (const std::optional<uint32_t> equal = seen.find_or_enter(i)) {
        entries.push_back({*equal, i, false});
        scalars[i] = {};
      }
    }
  };
  fill_buckets<F>(points, points, 1, list, pool, stop);
}

template <class F>
Point<F> sum_points(std::span<const Affine<F>* const> points) {
  if (points.empty()) return {};
  typename Blst<F>::Jacobian sum;
  Blst<F>::kSum(&sum, reinterpret_cast<const typename Blst<F>::Affine* const*>(points.data()),
                points.size());
  return from_blst<F>(sum);
}

template class SlicedMsm<Fp>;
template class SlicedMsm<Fp2>;
template G1 msm(std::span<const G1Affine>, std::span<const Fr>, ThreadPool&,
                const std::stop_token&);
template G2 msm(std::span<const G2Affine>, std::span<const Fr>, ThreadPool&,
                const std::stop_token&);
template void merge_equal_scalars(std::span<G1Affine>, std::span<Fr>, ThreadPool&,
                                  const std::stop_token&);
template void merge_equal_scalars(std::span<G2Affine>, std::span<Fr>, ThreadPool&,
                                  const std::stop_token&);
template G1 sum_points(std::span<const G1Affine* const>);
template G2 sum_points(std::span<const G2Affine* const>);

}  // namespace cuzk
