// How an MSM is cut up. Choices follow a model of their cost, in products of the points' field.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>

#include "base/host_device.h"

namespace cuzk::gpu {

// A scalar above r / 2 is negated first, so its signed digits end within this many bits.
constexpr uint32_t kScalarBits = 255;

// Windows of nearly equal width, the wider ones first. Their buckets lie end to end, in rows as
// long as a narrow window's; a wide window has two rows.
struct Windows {
  uint32_t count;

  CUZK_HD uint32_t narrow_width() const { return kScalarBits / count; }
  CUZK_HD uint32_t wide_count() const { return kScalarBits % count; }
  CUZK_HD uint32_t wide_before(uint32_t w) const { return w < wide_count() ? w : wide_count(); }
  CUZK_HD uint32_t offset(uint32_t w) const { return w * narrow_width() + wide_before(w); }
  CUZK_HD uint32_t width(uint32_t w) const { return offset(w + 1) - offset(w); }
  CUZK_HD uint32_t row_bits() const { return narrow_width() - 1; }
  CUZK_HD uint32_t first_row(uint32_t w) const { return w + wide_before(w); }
  CUZK_HD uint32_t first_bucket(uint32_t w) const { return first_row(w) << row_bits(); }
  CUZK_HD uint32_t rows() const { return first_row(count); }
  CUZK_HD uint32_t buckets() const { return first_bucket(count); }
};

struct AdderPlan {
  size_t entries = 0;  // In the longest list.
  size_t buckets = 0;  // The most that one list may name.
  size_t pairs = 0;    // Added in affine form at a time; 0 turns that off.
  size_t threads = 1;  // That the card runs at once, each of which pays for an inversion.
  std::optional<uint32_t> levels;  // Overrides the model, for tests and benchmarks.

  // How many times to halve a list by affine additions.
  uint32_t levels_for(size_t count, size_t bucket_count) const;
  double cost(size_t count, size_t bucket_count, uint32_t halvings) const;
};

struct MsmPlan {
  Windows windows{};
  size_t slice = 0;  // The most scalars that are sorted together.
  size_t batch = 1;  // The number of sums over the same points.
  AdderPlan adder;

  // Short slices sort several windows as one list.
  uint32_t windows_per_list(size_t scalars) const;
};

struct MsmProblem {
  size_t scalars = 0;  // In each sum.
  size_t batch = 1;
  size_t longest_slice = SIZE_MAX;  // Less if the points come in pieces.
  size_t bit_entries = 0;           // The bit sums use the same adder, for this many points
  size_t bit_buckets = 0;           // and this many buckets.
  bool in_g2 = false;
  uint32_t multiprocessors = 1;
};

// The cheapest plan for which bytes_of(plan) is at most `memory`. Fails with kOutOfMemory.
MsmPlan plan_msm(const MsmProblem& problem, size_t memory,
                 const std::function<size_t(const MsmPlan&)>& bytes_of);

}  // namespace cuzk::gpu
