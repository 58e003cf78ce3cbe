// Multi-scalar multiplication on the card, by Pippenger's method with signed digits.
#pragma once

#include <stop_token>

#include "cuda/msm/buckets.h"
#include "r1cs/witness.h"

namespace cuzk::gpu {

// Scalar i is factor * values[i], or with `reversed_bits`, factor * values[i reversed].
struct ScalarVector {
  const Fr* values;
  Fr factor = Fr::one();
  uint32_t reversed_bits = 0;
};

// Which variables have a point in one of a key's vectors, and which point.
struct PointIndex {
  RankedSetView members{};  // If it is null, all from `first_member` on.
  uint32_t first_member = 0;

  CUZK_HD bool contains(uint32_t j) const {
    return members.words == nullptr ? j >= first_member : members.contains(j);
  }
  CUZK_HD uint32_t rank(uint32_t j) const {
    return members.words == nullptr ? j - first_member : members.rank(j);
  }
};

// Some consecutive points of a vector, on the card.
template <class F>
struct PointSlice {
  const Affine<F>* points;
  Range range;
};

// A slice's non-zero scalars as integers of at most r / 2, word by word, and their entries.
struct PackedScalars {
  uint32_t* words;
  uint32_t* entries;
  uint32_t* count;
  uint32_t capacity;
};

// One or more sums over the same points, which may come in any number of slices.
template <class F>
class Msm {
 public:
  static MsmPlan plan(const Stream& stream, MsmProblem problem, size_t memory);
  static size_t bytes_of(const Stream& stream, const MsmPlan& plan);

  // It only takes memory; `start` comes next.
  Msm(const Stream& stream, Workspace& workspace, const MsmPlan& plan, std::stop_token stop = {});
  void start();

  // Adds to the first sum.
  void add(const PointSlice<F>& slice, const ScalarVector& scalars);
  // Adds to sum `which` the wide ones among `variables`, whose points must be in the slice.
  // `wide` is the host's copy of the witness's set.
  void add(size_t which, const PointSlice<F>& slice, const PointIndex& index,
           const WitnessView& witness, const RankedSet& wide, Range variables);

  std::vector<Point<F>> finish();

  BucketAdder<F>& adder() { return adder_; }

 private:
  void add_packed(size_t which, const Affine<F>* points);

  const Stream& stream_;
  MsmPlan plan_;
  std::stop_token stop_;
  BucketAdder<F> adder_;
  PackedScalars packed_;
  Point<F>* buckets_;
  Point<F>* folds_;
};

}  // namespace cuzk::gpu
