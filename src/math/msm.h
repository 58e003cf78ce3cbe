// Sums of many points on the CPU, by Pippenger's method. F is Fp for G1 and Fp2 for G2.
#pragma once

#include <span>
#include <stop_token>

#include "base/buffer.h"
#include "base/thread_pool.h"
#include "math/point.h"

namespace cuzk {

// How scalars are cut into signed digits. Each window has a bucket for each size of its digit.
struct ScalarWindows {
  struct Window {
    uint32_t first_bit;
    uint32_t width;
    uint32_t first_bucket;
  };

  // Chooses the windows that take the fewest additions for so many points.
  explicit ScalarWindows(size_t points);

  std::vector<Window> all;  // From the lowest bits up.
  size_t buckets = 0;
  size_t additions = SIZE_MAX;
};

// A sum of scalars[i] points[i] whose terms come in slices. The buckets are kept from one slice to
// the next, so short slices take no more additions than a single long one.
template <class F>
class SlicedMsm {
 public:
  // `count` is about how many terms will come in all. It affects only the time and the memory.
  SlicedMsm(size_t count, ThreadPool& pool, std::stop_token stop);

  void add(std::span<const Affine<F>> points, std::span<const Fr> scalars);
  Point<F> total() const;

 private:
  ScalarWindows windows_;
  Buffer<Affine<F>> buckets_;
  ThreadPool& pool_;
  std::stop_token stop_;
};

// The sum of scalars[i] points[i].
template <class F>
Point<F> msm(std::span<const Affine<F>> points, std::span<const Fr> scalars, ThreadPool& pool,
             const std::stop_token& stop = {});

// Keeps that sum, and leaves fewer scalars that are not zero: points with equal scalars are added
// to one of them. That takes one addition for each, where the sum would take one in every window.
template <class F>
void merge_equal_scalars(std::span<Affine<F>> points, std::span<Fr> scalars, ThreadPool& pool,
                         const std::stop_token& stop);

// The sum of the points, on the calling thread.
template <class F>
Point<F> sum_points(std::span<const Affine<F>* const> points);

}  // namespace cuzk
