// How an MSM is cut up, and a model of the time that each way takes. All of it is pure functions of
// a problem, a card's profile and an amount of memory. Every plan gives the same sums.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <vector>

#include "cuda/runtime/profile.h"

namespace cuzk::gpu {

struct MsmProblem {
  size_t scalars = 0;               // In each sum.
  double density = 1;               // The share of them that is expected not to be zero.
  size_t batch = 1;                 // The number of sums over the same points.
  size_t longest_slice = SIZE_MAX;  // Less if the points come in pieces.
  size_t bit_entries = 0;           // The bit sums use the same adder, for this many points
  size_t bit_buckets = 0;           // and this many buckets.
  size_t staged = 0;                // This many points come from the host, through two buffers.
  bool in_g2 = false;
  Arithmetic arithmetic = Arithmetic::kMontgomery;  // The one that the points are stored for.

  friend auto operator<=>(const MsmProblem&, const MsmProblem&) = default;
};

struct MsmPlan {
  uint32_t windows = 0;           // The digits of a scalar. Each window has its own buckets.
  uint32_t windows_per_list = 1;  // Short slices sort several windows as one list.
  size_t slice = 0;               // The most scalars that are sorted together.
  size_t batch = 1;
  size_t bit_entries = 0;  // The longest list of the bit sums.
  size_t bit_buckets = 0;
  Arithmetic arithmetic = Arithmetic::kMontgomery;

  friend bool operator==(const MsmPlan&, const MsmPlan&) = default;
};

// Whether a list is sorted while the one before it is added. In Montgomery form, a block of G2's
// additions takes half a multiprocessor, which is too much to give up for a slow sort.
constexpr bool sorts_beside(bool in_g2, Arithmetic arithmetic) {
  return !in_g2 || arithmetic == Arithmetic::kResidues;
}

// What a plan asks of a card.
struct MsmWork {
  double additions = 0;        // Of a key's point to a bucket.
  double adding_products = 0;  // The part of `products` that residues can make faster.
  double products = 0;         // In Fp, with the other arithmetic converted.
  double streamed_bytes = 0;
  double scattered_bytes = 0;
};

MsmWork work_of(const MsmProblem& problem, const MsmPlan& plan);
double seconds_for(const MsmProblem& problem, const MsmPlan& plan, const CardProfile& card);

// The bytes of points that the link brings in half of the sum's time. Streaming that much costs the
// sum little, and leaves the other half to the first passes in the side lane.
size_t cheap_to_stream(MsmProblem problem, const CardProfile& card);

using BytesOfPlan = std::function<size_t(const MsmPlan&)>;

// For each number of windows, the quickest plan for which bytes_of(plan) is at most `memory`. They
// come from the quickest to the slowest. Fails with kOutOfMemory if there is none.
std::vector<MsmPlan> rank_plans(const MsmProblem& problem, const CardProfile& card, size_t memory,
                                const BytesOfPlan& bytes_of);

}  // namespace cuzk::gpu
