// Multiplies one point of G1 by one scalar, on the host and on a GPU. The point must be in the
// subgroup. Nothing here is constant-time.
//
// No formula uses the curve's constant. So points that share their denominators can be treated as
// affine points of a like curve, and a sum of them gets those denominators at the end.
#pragma once

#include "math/eisenstein.h"

namespace cuzk {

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
    const Fp yy4 = two(yy2);
    const Fp s = x * yy4;
    const Fp xx = x.squared();
    const Fp m = two(xx) + xx;
    x = m.squared() - two(s);
    y = Fp::dot(m, s - x, -yy2, yy4);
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

// Writes a scalar as Eisenstein digits in base 8, so a digit costs three doublings and one
// addition. The threads of a GPU's warp take the same steps.
class PointScaler {
 public:
  CUZK_HD_CALL G1 operator()(const G1Affine& point, const Fr& scalar) const {
    if (scalar == Fr::one()) return G1::from(point);
    if (scalar == -Fr::one()) return G1::from(-point);
    if (point.is_identity() || scalar.is_zero()) return {};

    std::array<EisensteinDigit, kDigits> digits;
    base_.recode(scalar.to_integer(),
                 [&](uint32_t place, const EisensteinDigit& digit) { digits[place] = digit; });
    Table table;
    const Fp shared_z = fill(table, point);
    Jacobian sum;
    CUZK_NO_UNROLL
    for (uint32_t place = kDigits; place-- > 0;) {
      CUZK_NO_UNROLL
      for (uint32_t i = 0; i < 3 && !sum.z.is_zero(); ++i) sum.twice();
      const EisensteinDigit digit = digits[place];
      if (digit.x == 0) continue;
      G1Affine entry = table[base_.kite().index(digit.x, digit.y)];
      if (digit.turns != 0) entry.x *= digit.turns == 1 ? beta() : other_beta();
      sum.add(digit.is_negative ? -entry : entry);
    }
    sum.z *= shared_z;
    return sum.to_point();
  }

 private:
  static constexpr uint32_t kDigits = 43;
  using Table = std::array<G1Affine, 15>;  // The point times each number of the kite.

  // Adds two points that have the same z and different x, by Meloni's formulas. The sum has that z
  // times the returned factor, and `step` is rewritten to have it too.
  CUZK_HD static Fp add_with_same_z(G1Affine& sum, G1Affine& step) {
    const Fp dx = sum.x - step.x;
    const Fp dy = sum.y - step.y;
    const Fp dx2 = dx.squared();
    const Fp own_x = sum.x * dx2;
    step.x *= dx2;
    step.y *= own_x - step.x;
    sum.x = dy.squared() - step.x - own_x;
    sum.y = dy * (step.x - sum.x) - step.y;
    return dx;
  }

  // Fills the table with points that share their z, and returns that z. It walks along the kite's
  // rows, to and fro, so each entry is the one before plus the point times 1, -1 or 1 + lambda.
  CUZK_HD_CALL Fp fill(Table& table, const G1Affine& point) const {
    const Kite kite = base_.kite();
    Jacobian doubled{point.x, point.y, Fp::one()};
    doubled.twice();
    const G1 two = doubled.to_point();
    G1Affine one{point.x * two.zz, point.y * two.zzz};
    G1Affine last{two.x, two.y};
    table[1] = last;
    std::array<uint32_t, Table().size()> walk{0, 1};
    std::array<Fp, Table().size()> factors;
    CUZK_NO_UNROLL
    for (uint32_t i = 2, x = 2, y = 0; i < table.size(); ++i) {
      const uint32_t next_x = y % 2 == 0 ? x + 1 : x - 1;
      const bool climbs = !kite.contains(next_x, y);
      const bool negates = climbs || next_x < x;
      if (climbs) one.x *= other_beta();
      if (negates) one = -one;
      factors[i] = add_with_same_z(last, one);
      if (negates) one = -one;
      if (climbs) one.x *= beta();
      climbs ? ++y : x = next_x;
      table[walk[i] = kite.index(x, y)] = last;
    }
    table[0] = one;
    Fp lacking = Fp::one();
    CUZK_NO_UNROLL
    for (uint32_t i = table.size() - 1; i > 1; --i) {
      lacking *= factors[i];
      const Fp square = lacking.squared();
      G1Affine& entry = table[walk[i - 1]];
      entry = {entry.x * square, entry.y * (square * lacking)};
    }
    return doubled.z * lacking;
  }

  EisensteinBase base_{kDigits};
};

// The curve's parameter, without its sign. Since r = z^4 - z^2 + 1, z^3 is a fourth root of unity.
constexpr uint64_t kCurveZ = 0xd201000000010000;

// Returns z^3 times the point, for a third of the cost of a PointScaler. z^2 is -lambda^2.
CUZK_HD_CALL G1 times_z_cubed(const G1& point) {
  if (point.is_identity()) return {};
  Jacobian sum;
  CUZK_NO_UNROLL
  for (uint32_t bit = 64; bit-- > 0;) {
    if (bit < 63) sum.twice();
    if ((kCurveZ >> bit & 1) != 0) sum.add({point.x, point.y});
  }
  const G1 product = sum.to_point();
  return {product.x * other_beta(), -product.y, product.zz * point.zz, product.zzz * point.zzz};
}

}  // namespace cuzk
