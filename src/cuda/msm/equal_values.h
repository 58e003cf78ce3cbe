// Shortens a sum in which scalars repeat. The points that have the same scalar are added first,
// which takes one addition each where the MSM would take one in every window.
//
// A witness repeats many values, because the Merkle paths that it opens meet near their roots.
#pragma once

#include "cuda/msm/msm.h"

namespace cuzk::gpu {

template <class F>
class EqualValueMerger {
 public:
  // The most groups of equal values that are merged. Any others stay as they are.
  static size_t most_groups(size_t count) { return count / 8 + 1; }

  // For sums of `count` points. Takes memory and launches nothing.
  EqualValueMerger(const SumStreams& streams, Workspace& workspace, size_t count);

  // The caller puts the `count` scalars here. They are followed by one scalar for each group.
  Fr* values() const { return values_; }

  // Rewrites values() on the sorting stream, and returns the points that give the same sum with
  // them. The adder must have room for most_groups(count) buckets.
  SlicePair<F> merge(const BorrowedAdder<F>& borrowed, const StoredPoint<F>* points) const;

 private:
  SumStreams streams_;
  uint32_t count_;
  uint32_t groups_;
  uint32_t slots_;  // Of the hash table. It is a power of two.
  Fr* values_;
  uint32_t* table_;
  uint32_t* keys_;
  uint32_t* numbers_;
  Scratch scratch_;
  Bucket<F>* sums_;
  StoredPoint<F>* merged_;
};

}  // namespace cuzk::gpu
