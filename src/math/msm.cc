#include "math/msm.h"

#include <mutex>

#include "base/buffer.h"
#include "base/error.h"
#include "math/blst_group.h"

namespace cuzk {
namespace {

// A sum is split into pieces for the threads. Longer pieces would save a few additions for each
// point, but their buckets would not fit the cache.
constexpr size_t kLongestPiece = size_t{1} << 19;
constexpr size_t kShortestPiece = 256;
// A piece can take seconds. From this length on it is summed a window at a time, so that it can be
// stopped between two windows.
constexpr size_t kShortestStoppablePiece = size_t{1} << 13;
constexpr size_t kScalarBits = 255;

template <class F>
Point<F> pippenger(std::span<const Affine<F>> points, std::span<const Fr> scalars,
                   const std::stop_token& stop) {
  Buffer<Bytes32> integers(scalars.size());
  for (size_t i = 0; i < scalars.size(); ++i) integers[i] = to_bytes(scalars[i]);
  Buffer<limb_t> scratch(divide_up(Blst<F>::kPippengerScratch(points.size()), sizeof(limb_t)));
  // To blst, a null second pointer means that all the items follow the first.
  const std::array<const typename Blst<F>::Affine*, 2> point_list = {to_blst(points.data())};
  const std::array<const uint8_t*, 2> scalar_list = {integers[0].data()};
  typename Blst<F>::Jacobian sum;
  if (points.size() < kShortestStoppablePiece) {
    Blst<F>::kPippenger(&sum, point_list.data(), points.size(), scalar_list.data(), kScalarBits,
                        scratch.data());
    return from_blst<F>(sum);
  }
  // The scratch memory has 2^(width - 1) buckets, for the width that blst finds best. The digits
  // are signed, so the top window may hold only a carry.
  const size_t width = std::bit_width(scratch.size() * sizeof(limb_t) / sizeof(Point<F>));
  Point<F> total;
  for (size_t window = kScalarBits / width + 1; window-- > 0;) {
    throw_if_stopped(stop);
    for (size_t i = 0; i < width; ++i) total = total.doubled();
    Blst<F>::kPippengerWindow(&sum, point_list.data(), points.size(), scalar_list.data(),
                              kScalarBits, scratch.data(), window * width, width);
    total += from_blst<F>(sum);
  }
  return total;
}

}  // namespace

template <class F>
Point<F> msm(std::span<const Affine<F>> points, std::span<const Fr> scalars, ThreadPool& pool,
             const std::stop_token& stop) {
  require(points.size() == scalars.size(), ErrorCode::kInternal, "an MSM needs a scalar a point");
  const size_t rounds = std::max<size_t>(1, divide_up(points.size(), pool.size() * kLongestPiece));
  const size_t piece = std::max(kShortestPiece, divide_up(points.size(), pool.size() * rounds));
  Point<F> total;
  std::mutex mutex;
  pool.for_ranges(points.size(), piece, [&](Range range) {
    throw_if_stopped(stop);
    const Point<F> sum = pippenger(points.subspan(range.begin, range.size()),
                                   scalars.subspan(range.begin, range.size()), stop);
    const std::scoped_lock lock(mutex);
    total += sum;
  });
  return total;
}

template <class F>
Point<F> sum_points(std::span<const Affine<F>* const> points) {
  if (points.empty()) return {};
  typename Blst<F>::Jacobian sum;
  Blst<F>::kSum(&sum, reinterpret_cast<const typename Blst<F>::Affine* const*>(points.data()),
                points.size());
  return from_blst<F>(sum);
}

template G1 msm(std::span<const G1Affine>, std::span<const Fr>, ThreadPool&,
                const std::stop_token&);
template G2 msm(std::span<const G2Affine>, std::span<const Fr>, ThreadPool&,
                const std::stop_token&);
template G1 sum_points(std::span<const G1Affine* const>);
template G2 sum_points(std::span<const G2Affine* const>);

}  // namespace cuzk
