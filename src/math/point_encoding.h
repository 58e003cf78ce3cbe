// The uncompressed form of points in key files: the big-endian integers x and then y, and in G2 the
// imaginary part of each first. The top three bits of the first byte are flags, of which only
// "identity" may be set. An encoded point is as long as an Affine, so points can be decoded in the
// buffer into which they were read.
#pragma once

#include "math/point.h"

namespace cuzk {
namespace encoding {

constexpr uint32_t kIdentityFlag = 0x40;  // In the first byte.

CUZK_HD Fp::Words reverse_bytes(const Fp::Words& words) {
  Fp::Words reversed;
  for (size_t i = 0; i < words.size(); ++i) {
    const uint32_t w = words[words.size() - 1 - i];
    reversed[i] = w << 24 | (w & 0xff00) << 8 | (w >> 8 & 0xff00) | w >> 24;
  }
  return reversed;
}

CUZK_HD Fp encode(const Fp& value) { return {reverse_bytes(value.to_integer())}; }
CUZK_HD Fp2 encode(const Fp2& value) { return {encode(value.im), encode(value.re)}; }

CUZK_HD bool decode(const Fp& raw, Fp& value) {
  const Fp::Words integer = reverse_bytes(raw.montgomery);
  if (!Fp::is_reduced(integer)) return false;  // A set flag also fails this check.
  value = Fp::from_integer(integer);
  return true;
}
CUZK_HD bool decode(const Fp2& raw, Fp2& value) {
  return decode(raw.re, value.im) && decode(raw.im, value.re);
}

CUZK_HD uint32_t& first_word(Fp& raw) { return raw.montgomery[0]; }
CUZK_HD uint32_t& first_word(Fp2& raw) { return raw.re.montgomery[0]; }

CUZK_HD bool is_curve_b(const Fp& value) {
  const Fp two = Fp::one() + Fp::one();
  return value == two + two;
}
CUZK_HD bool is_curve_b(const Fp2& value) { return is_curve_b(value.re) && is_curve_b(value.im); }

}  // namespace encoding

// Replaces a point by the bytes that encode it.
template <class F>
CUZK_HD void encode_in_place(Affine<F>& point) {
  if (point.is_identity()) {
    encoding::first_word(point.x) = encoding::kIdentityFlag;
  } else {
    point = {encoding::encode(point.x), encoding::encode(point.y)};
  }
}

// Replaces bytes by the point that they encode. Returns false if that is not a point of the curve,
// or if it is the identity and `allow_identity` is false. Membership of the subgroup is not
// checked.
template <class F>
CUZK_HD bool decode_in_place(Affine<F>& point, bool allow_identity = false) {
  const Affine<F> raw = point;
  encoding::first_word(point.x) ^= encoding::kIdentityFlag;
  if (point.is_identity()) return allow_identity;
  return encoding::decode(raw.x, point.x) && encoding::decode(raw.y, point.y) &&
         encoding::is_curve_b(point.y.squared() - point.x.squared() * point.x);
}

template <class F>
std::span<uint8_t> bytes_of(std::span<Affine<F>> points) {
  return {reinterpret_cast<uint8_t*>(points.data()), points.size_bytes()};
}

}  // namespace cuzk
