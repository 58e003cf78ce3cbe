// The sums over the variables that are bits, for all of a job's witnesses in one pass: each point
// goes into the one bucket that its variable's values in all the witnesses name.
#pragma once

#include "cuda/msm/msm.h"
#include "groth16/backend.h"

namespace cuzk::gpu {

template <class F>
class BitSums {
 public:
  // Takes memory and launches nothing. `start` comes before the first `add`.
  BitSums(const SumStreams& streams, Workspace& workspace, size_t witnesses);
  void start();

  size_t bucket_count() const { return size_t{1} << witnesses_; }

  void add(const BorrowedAdder<F>& borrowed, const PointSlice<F>& slice,
           const HostPointIndex& index, std::span<const WitnessView> witnesses);
  // One sum for each witness.
  std::vector<Point<F>> finish();

 private:
  SumStreams streams_;
  size_t witnesses_;
  Bucket<F>* buckets_;
  RowFolder<F> folder_;
};

}  // namespace cuzk::gpu
