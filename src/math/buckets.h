// Adds many points into many buckets on the CPU. F is Fp for G1 and Fp2 for G2.
//
// Buckets are affine points. An affine addition needs an inversion, but a batch of them can share
// one, which leaves 5 products and a square for each. XYZZ form takes 8 and 2.
#pragma once

#include <functional>
#include <span>
#include <stop_token>
#include <vector>

#include "base/thread_pool.h"
#include "math/point.h"

namespace cuzk {

// Adds on the calling thread. It accepts the identity, equal points and opposite points.
//
// A point that meets a full bucket takes the bucket's point with it into the batch, and their sum
// is later added to that bucket like any other point. So no addition waits for another, and batches
// are full even if all points go to one bucket.
template <class F>
class BatchAdder {
 public:
  // `count` is about how many points will come.
  explicit BatchAdder(size_t count);

  // The bucket's value means nothing until `finish` has been called.
  void add(Affine<F>& bucket, const Affine<F>& point, bool subtracts = false);
  void finish();

 private:
  struct Pair {
    Affine<F> point;  // One of the two.
    F sum_of_x;
    F rise;  // The slope of the line through both is rise / run.
    F run;
    Fp product;  // Of this run and all earlier ones.
    Affine<F>* bucket;
  };

  void take(Affine<F>& bucket, const Affine<F>& point, bool subtracts);
  void add_batch();

  std::vector<Pair> pairs_;
  size_t size_ = 0;
};

struct BucketEntry {
  uint32_t bucket;
  uint32_t point : 31;
  uint32_t subtracts : 1;
};

// Appends the entries of a range of points. Any number of threads call it at once.
using ListEntries = std::function<void(Range points, std::vector<BucketEntry>& entries)>;

// Adds each entry's point to its bucket. No point may have more than `most_for_a_point` entries.
// The two spans may be the same, if no entry's point is an entry's bucket.
template <class F>
void fill_buckets(std::span<Affine<F>> buckets, std::span<const Affine<F>> points,
                  size_t most_for_a_point, const ListEntries& list, ThreadPool& pool,
                  const std::stop_token& stop);

}  // namespace cuzk
