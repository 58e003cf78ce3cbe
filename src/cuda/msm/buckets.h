// Adds points into numbered buckets on the card. Both the MSM and the bit sums are built on it.
// F is Fp for G1 and Fp2 for G2.
#pragma once

#include <vector>

#include "cuda/memory/memory.h"
#include "cuda/msm/msm_plan.h"
#include "math/point.h"

namespace cuzk::gpu {

// An entry is the index of a point, perhaps with this flag, or else kNoPoint.
constexpr uint32_t kNegated = 1U << 31;
constexpr uint32_t kNoPoint = ~0U;

template <class F>
struct PointPlanes;

template <class F>
class BucketAdder {
 public:
  // It only takes memory, so it may be used to measure.
  BucketAdder(const Stream& stream, Workspace& workspace, const AdderPlan& plan);

  size_t capacity() const { return plan_.entries; }
  // Where the caller puts each list: the bucket of each entry, and the entries.
  uint32_t* keys() const { return keys_.now; }
  uint32_t* entries() const { return entries_.now; }

  void add(size_t count, const Affine<F>* points, Point<F>* buckets, size_t bucket_count);

  // Uses up `rows` rows of 2^bits buckets each. For each row in turn it gives `bits` sums, the k-th
  // of the buckets whose number has bit k set, and then the sum of all. `staging` holds as many.
  std::vector<Point<F>> fold(Point<F>* buckets, size_t rows, uint32_t bits, Point<F>* staging);

 private:
  void add_in_groups(size_t count, const Affine<F>* points, Point<F>* buckets, size_t bucket_count,
                     uint32_t levels);
  template <class Source>
  PointPlanes<F> add_pairs(const Source& source, size_t pairs, F* room);
  template <class Source>
  void add_runs(const Source& source, const uint32_t* keys, size_t count, Point<F>* buckets);

  const Stream& stream_;
  AdderPlan plan_;
  SortBuffers keys_;
  SortBuffers entries_;
  Scratch scratch_;
  std::array<Point<F>*, 2> carries_;
  std::array<uint32_t*, 2> carry_keys_;
  uint32_t* starts_;
  uint32_t* first_groups_;
  uint32_t* group_keys_;
  uint32_t* padded_;
  std::array<F*, 2> pair_sums_;
};

}  // namespace cuzk::gpu
