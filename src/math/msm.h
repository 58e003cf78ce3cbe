// Sums of many points on the CPU. F is Fp for G1 and Fp2 for G2.
#pragma once

#include <span>
#include <stop_token>

#include "base/thread_pool.h"
#include "math/point.h"

namespace cuzk {

// The sum of scalars[i] points[i].
template <class F>
Point<F> msm(std::span<const Affine<F>> points, std::span<const Fr> scalars, ThreadPool& pool,
             const std::stop_token& stop = {});

// The sum of the points, on the calling thread.
template <class F>
Point<F> sum_points(std::span<const Affine<F>* const> points);

}  // namespace cuzk
