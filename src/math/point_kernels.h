// Arithmetic on many points of G1, each with its own scalar, for the host and for a GPU.
// The points must be in the subgroup. Nothing here is constant-time.
#pragma once

#include <bit>
#include <vector>

#include "math/digits.h"
#include "math/fixed_base.h"

namespace cuzk {
namespace glv {

// r = lambda^2 + lambda + 1, and lambda times (x, y) is (beta x, y).
__extension__ using Half = unsigned __int128;
constexpr Half kLambda = Half{0xac45a4010001a402} << 64 | 0x00000000ffffffff;

CUZK_HD Fp beta() {
  return {{0x8671f071, 0xcd03c9e4, 0x1fcda5d2, 0x5dab2246, 0xd3851b95, 0x587042af, 0x01bacb9e,
           0x8eb60ebe, 0x83d050d2, 0x03f97d6e, 0x54638741, 0x18f02065}};
}

// The remainder and the quotient of a scalar by lambda.
CUZK_HD std::array<Half, 2> split(const Fr::Words& integer) {
  std::array<Half, 2> parts{};
  for (size_t bit = 256; bit-- > 0;) {
    const bool overflows = parts[0] >> 127 != 0;
    parts[0] = parts[0] << 1 | (integer[bit / 32] >> (bit % 32) & 1);
    const bool fits = overflows || parts[0] >= kLambda;
    if (fits) parts[0] -= kLambda;
    parts[1] = parts[1] << 1 | (fits ? 1 : 0);
  }
  return parts;
}

}  // namespace glv

// The point (x / z^2, y / z^3). It doubles in three quarters of the time that a Point takes.
struct Jacobian {
  Fp x;
  Fp y;
  Fp z;

  CUZK_HD G1 to_point() const {
    const Fp zz = z.squared();
    return {x, y, zz, zz * z};
  }

  CUZK_HD void twice() {
    const auto two = [](const Fp& value) { return value + value; };
    const Fp yy2 = two(y.squared());
    z = two(y) * z;
    const Fp s = two(x) * yy2;
    const Fp xx = x.squared();
    const Fp m = two(xx) + xx;
    x = m.squared() - two(s);
    y = Fp::dot(m, s - x, -yy2, two(yy2));
  }

  // `other` must not be the identity.
  CUZK_HD void add(const G1Affine& other) {
    if (z.is_zero()) {
      *this = {other.x, other.y, Fp::one()};
      return;
    }
    const G1 self = to_point();
    const Fp dx = other.x * self.zz - x;
    const Fp dy = other.y * self.zzz - y;
    if (dx.is_zero() && dy.is_zero()) return twice();
    z *= dx;  // Opposite points make z zero, which is the identity.
    const Fp dx2 = dx.squared();
    const Fp dx3 = dx * dx2;
    const Fp q = x * dx2;
    x = dy.squared() - dx3 - q - q;
    y = Fp::dot(dy, q - x, -y, dx3);
  }
};

// Returns scalar * point, by the method of Gallant, Lambert and Vanstone. The windows are fixed, so
// that the threads of a GPU's warp take the same steps.
CUZK_HD_CALL G1 scaled_point(const G1Affine& point, const Fr& scalar) {
  constexpr uint32_t kWidth = 4;
  if (scalar == Fr::one()) return G1::from(point);
  if (scalar == -Fr::one()) return G1::from(-point);
  if (point.is_identity() || scalar.is_zero()) return {};

  std::array<G1, 1U << (kWidth - 1)> multiples;
  G1 multiple;
  CUZK_NO_UNROLL
  for (size_t i = 0; i < multiples.size(); ++i) multiples[i] = multiple += point;
  std::array<G1Affine, 1U << (kWidth - 1)> table;
  to_affine_batch(multiples.data(), multiples.size(),
                  [&](size_t i, const G1Affine& affine) { table[i] = affine; });

  const std::array<glv::Half, 2> parts = glv::split(scalar.to_integer());
  Jacobian sum;
  for (uint32_t offset = 128 + kWidth; offset > 0;) {
    offset -= kWidth;
    CUZK_NO_UNROLL
    for (uint32_t i = 0; i < kWidth && !sum.z.is_zero(); ++i) sum.twice();
    CUZK_NO_UNROLL
    for (size_t half = 0; half < 2; ++half) {
      const auto word = [&](uint32_t i) {
        return i < 4 ? static_cast<uint32_t>(parts[half] >> (32 * i)) : 0;
      };
      const int32_t digit = signed_digit(word, offset, kWidth);
      if (digit == 0) continue;
      G1Affine entry = table[(digit < 0 ? -digit : digit) - 1];
      if (half == 1) entry.x *= glv::beta();
      sum.add(digit < 0 ? -entry : entry);
    }
  }
  return sum.to_point();
}

struct ScalePoints {
  G1Affine* points;
  const Fr* scalars;

  CUZK_HD void operator()(uint32_t i) const {
    points[i] = scaled_point(points[i], scalars[i]).to_affine();
  }
};

// The curve's parameter, without its sign. Since r = z^4 - z^2 + 1, z^3 is a fourth root of unity.
constexpr uint64_t kCurveZ = 0xd201000000010000;

// Returns z^3 times the point, for a third of the cost of scaled_point. z^2 is -lambda^2.
CUZK_HD_CALL G1 times_z_cubed(const G1& point) {
  G1 sum = point;
  CUZK_NO_UNROLL
  for (uint32_t bit = 63; bit-- > 0;) {
    sum = sum.doubled();
    if ((kCurveZ >> bit & 1) != 0) sum += point;
  }
  sum.x *= glv::beta().squared();
  return -sum;
}

// One stage of a transform of each block of points, from bit-reversed to natural order. It joins
// four shorter transforms into one. That takes three multiplications and one by z^3, where two
// stages that join pairs would take four. If the block's length is not a power of four, the first
// stage joins pairs.
struct PointButterflies {
  G1Affine* points;
  uint32_t groups;  // The number of joined transforms, over all the blocks.
  uint32_t ways;    // How many transforms each of those joins.
  uint32_t length;  // Of a transform before it is joined.
  const Fr* twiddles;
  uint32_t twiddle_count;
  Fr z_cubed = Fr::from(kCurveZ).power(3);

  // Returns the stages of a transform in order. `powers` are the first powers of the root, half as
  // many as a block has points.
  static std::vector<PointButterflies> stages(std::span<G1Affine> all, std::span<const Fr> powers) {
    std::vector<PointButterflies> list;
    const auto half = static_cast<uint32_t>(powers.size());
    for (uint32_t length = 1; length <= half; length *= list.back().ways) {
      const uint32_t ways = std::countr_zero(half / length) % 2 == 0 ? 2 : 4;
      list.push_back({all.data(), static_cast<uint32_t>(all.size() / ways / length), ways, length,
                      powers.data(), half});
    }
    return list;
  }

  // The stage must be called for every number below this.
  size_t butterflies() const { return size_t{groups} * length; }

  // Neighbouring numbers share their twiddles, so that whole warps skip the multiplications by 1.
  CUZK_HD void operator()(uint32_t number) const {
    const uint32_t k = number / groups;
    const uint32_t step = 2 * twiddle_count / ways / length;
    G1Affine* first = points + size_t{number % groups} * ways * length + k;
    std::array<G1, 4> x;
    CUZK_NO_UNROLL
    for (uint32_t i = 0; i < ways; ++i) {
      x[i] = scaled_point(first[i * length], power((i / 2 + i % 2 * 2) * k * step));
    }
    sum_and_difference(x[0], x[1]);
    if (ways == 4) {
      sum_and_difference(x[2], x[3]);
      x[3] = times_z_cubed(power(twiddle_count / 2) == z_cubed ? x[3] : -x[3]);
      sum_and_difference(x[0], x[2]);
      sum_and_difference(x[1], x[3]);
    }
    to_affine_batch(x.data(), ways, [&](size_t i, const G1Affine& p) { first[i * length] = p; });
  }

 private:
  CUZK_HD Fr power(uint32_t exponent) const {
    return exponent < twiddle_count ? twiddles[exponent] : -twiddles[exponent - twiddle_count];
  }

  CUZK_HD_CALL static void sum_and_difference(G1& a, G1& b) {
    const G1 difference = a + -b;
    a += b;
    b = difference;
  }
};

// Describes many short sums of points. Sum i adds up coefficient * point over the terms in
// ranges[i].
struct SparseSums {
  struct Term {
    uint32_t point;
    uint32_t coefficient;
  };
  struct Span {
    uint32_t begin;
    uint32_t end;
  };

  std::span<const G1Affine> points;
  std::span<const Fr> coefficients;
  std::span<const Term> terms;
  std::span<const Span> ranges;
};

struct AddSparseTerms {
  const G1Affine* points;
  const Fr* coefficients;
  const SparseSums::Term* terms;
  const SparseSums::Span* ranges;
  G1Affine* out;

  CUZK_HD void operator()(uint32_t i) const {
    G1 sum;
    for (uint32_t k = ranges[i].begin; k < ranges[i].end; ++k) {
      sum += scaled_point(points[terms[k].point], coefficients[terms[k].coefficient]);
    }
    out[i] = sum.to_affine();
  }
};

}  // namespace cuzk
