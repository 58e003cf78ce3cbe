// blst's functions for each group and for the field of its coordinates, and conversions to its
// types.
#pragma once

#include <bit>

#include "math/point.h"

namespace cuzk {

template <class F>
struct Blst;

template <>
struct Blst<Fp> {
  using Jacobian = blst_p1;
  using Affine = blst_p1_affine;
  static constexpr auto kGenerator = blst_p1_affine_generator;
  static constexpr auto kFromAffine = blst_p1_from_affine;
  static constexpr auto kMultiply = blst_p1_mult;
  static constexpr auto kInSubgroup = blst_p1_affine_in_g1;
  static constexpr auto kCompress = blst_p1_affine_compress;
  static constexpr auto kUncompress = blst_p1_uncompress;
  static constexpr auto kSum = blst_p1s_add;

  using Element = blst_fp;
  static constexpr auto kAdd = blst_fp_add;
  static constexpr auto kSubtract = blst_fp_sub;
  static constexpr auto kProduct = blst_fp_mul;
  static constexpr auto kSquare = blst_fp_sqr;
};

template <>
struct Blst<Fp2> {
  using Jacobian = blst_p2;
  using Affine = blst_p2_affine;
  static constexpr auto kGenerator = blst_p2_affine_generator;
  static constexpr auto kFromAffine = blst_p2_from_affine;
  static constexpr auto kMultiply = blst_p2_mult;
  static constexpr auto kInSubgroup = blst_p2_affine_in_g2;
  static constexpr auto kCompress = blst_p2_affine_compress;
  static constexpr auto kUncompress = blst_p2_uncompress;
  static constexpr auto kSum = blst_p2s_add;

  using Element = blst_fp2;
  static constexpr auto kAdd = blst_fp2_add;
  static constexpr auto kSubtract = blst_fp2_sub;
  static constexpr auto kProduct = blst_fp2_mul;
  static constexpr auto kSquare = blst_fp2_sqr;
};

template <class F>
const typename Blst<F>::Affine* to_blst(const Affine<F>* point) {
  return reinterpret_cast<const typename Blst<F>::Affine*>(point);
}

template <class F>
Point<F> from_blst(const typename Blst<F>::Jacobian& point) {
  const F z = std::bit_cast<F>(point.z);
  const F zz = z.squared();
  return {std::bit_cast<F>(point.x), std::bit_cast<F>(point.y), zz, zz * z};
}

}  // namespace cuzk
