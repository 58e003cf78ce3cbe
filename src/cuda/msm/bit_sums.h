// The sums over the variables that are bits, for all of a job's witnesses in one pass: each point
// goes into the one bucket that its variable's values in all the witnesses name.
#pragma once

#include "cuda/msm/msm.h"
#include "groth16/backend.h"

namespace cuzk::gpu {

template <class F>
class BitSums {
 public:
  // It only takes memory; `start` comes next.
  BitSums(const Stream& stream, Workspace& workspace, size_t witnesses);
  void start();

  size_t bucket_count() const { return size_t{1} << witnesses_; }

  // The points of `variables` must be in the slice.
  void add(BucketAdder<F>& adder, const PointSlice<F>& slice, const PointIndex& index,
           std::span<const WitnessView> witnesses, Range variables);
  // One sum a witness.
  std::vector<Point<F>> finish(BucketAdder<F>& adder);

 private:
  const Stream& stream_;
  size_t witnesses_;
  uint32_t* count_;
  Point<F>* buckets_;
  Point<F>* folds_;
};

}  // namespace cuzk::gpu
