// The forms that points take on the card. F is Fp for G1 and Fp2 for G2.
#pragma once

#include <type_traits>

#include "math/hessian.h"

namespace cuzk::gpu {

// A key's point. It is as long as its encoding, so it can be decoded where it was read.
template <class F>
using StoredPoint = std::conditional_t<std::is_same_v<F, Fp>, HessianAffine, G2Affine>;

// A sum of points. Zero bytes are the identity.
template <class F>
using Bucket = std::conditional_t<std::is_same_v<F, Fp>, Hessian, G2>;

CUZK_HD HessianAffine to_stored(const G1Affine& point) { return HessianAffine::from(point); }
CUZK_HD G2Affine to_stored(const G2Affine& point) { return point; }

inline G1 to_point(const Hessian& sum) { return sum.to_xyzz(); }
inline G2 to_point(const G2& sum) { return sum; }

// How many blocks fit a multiprocessor when each thread holds a bucket in its registers.
template <class F>
constexpr uint32_t kBucketBlocks = std::is_same_v<F, Fp> ? 3 : 2;

}  // namespace cuzk::gpu
