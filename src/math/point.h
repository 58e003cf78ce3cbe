// Points on y^2 = x^3 + b, over Fp for G1 and over Fp2 for G2, on the host and on a GPU.
//
// The formulas are madd-2008-s, add-2008-s and dbl-2008-s-1 of the Explicit-Formulas Database.
// Every operation accepts the identity, equal points and opposite points. None is constant-time.
#pragma once

#include "math/field.h"

namespace cuzk {

// (0, 0), which is on neither curve, stands for the identity. The layout is blst's.
template <class F>
struct Affine {
  F x;
  F y;

  CUZK_HD bool is_identity() const { return x.is_zero() && y.is_zero(); }
  CUZK_HD Affine operator-() const { return {x, -y}; }
  CUZK_HD friend bool operator==(const Affine& a, const Affine& b) {
    return a.x == b.x && a.y == b.y;
  }
};

// The point (x / zz, y / zzz), where zz^3 = zzz^2. With zz = 0 it is the identity.
template <class F>
struct Point {
  F x;
  F y;
  F zz;
  F zzz;

  CUZK_HD static Point from(const Affine<F>& p) {
    return p.is_identity() ? Point{} : Point{p.x, p.y, F::one(), F::one()};
  }
  CUZK_HD bool is_identity() const { return zz.is_zero(); }
  CUZK_HD Point operator-() const { return {x, -y, zz, zzz}; }

  CUZK_HD Affine<F> to_affine() const { return to_affine(zzz.inverse()); }
  // For callers that invert many zzz at once.
  CUZK_HD Affine<F> to_affine(const F& over_zzz) const {
    if (is_identity()) return {};
    return {x * (zz * over_zzz).squared(), y * over_zzz};
  }

  // 6 products and 3 squares.
  CUZK_HD_CALL Point doubled() const {
    const F u = y + y;
    const F v = u.squared();
    const F w = u * v;
    const F s = x * v;
    const F xx = x.squared();
    const F m = xx + xx + xx;
    const F new_x = m.squared() - s - s;
    return {new_x, F::dot(m, s - new_x, w, -y), v * zz, w * zzz};
  }

  // 8 products and 2 squares.
  CUZK_HD Point& operator+=(const Affine<F>& other) {
    if (other.is_identity()) return *this;
    if (is_identity()) return *this = {other.x, other.y, F::one(), F::one()};
    const F dx = other.x * zz - x;
    const F dy = other.y * zzz - y;
    if (dx.is_zero()) return *this = sum_with_same_x(dy);
    finish_sum(dx, dy);
    return *this;
  }

  // The same without a branch. Neither point may be the identity. If both have the same x, the
  // result has zz = 0, and so has every sum that this function makes from it.
  CUZK_HD void add_distinct(const Affine<F>& other) {
    const F dx = other.x * zz - x;
    finish_sum(dx, other.y * zzz - y);
  }

  // 12 products and 2 squares.
  CUZK_HD Point& operator+=(const Point& other) {
    if (other.is_identity()) return *this;
    if (is_identity()) return *this = other;
    const F scaled_x = x * other.zz;
    const F scaled_y = y * other.zzz;
    const F dx = other.x * zz - scaled_x;
    const F dy = other.y * zzz - scaled_y;
    if (dx.is_zero()) return *this = sum_with_same_x(dy);
    Point sum{scaled_x, scaled_y, zz * other.zz, zzz * other.zzz};
    sum.finish_sum(dx, dy);
    return *this = sum;
  }

  CUZK_HD friend Point operator+(Point a, const Point& b) { return a += b; }
  CUZK_HD friend bool operator==(const Point& a, const Point& b) { return (a + -b).is_identity(); }

 private:
  // Doubles a copy: were this point's address passed on, a GPU could not keep it in registers.
  CUZK_HD Point sum_with_same_x(const F& dy) const {
    return dy.is_zero() ? Point{*this}.doubled() : Point{};
  }

  // Adds the point that lies (dx, dy) away, over this point's denominators.
  CUZK_HD void finish_sum(const F& dx, const F& dy) {
    const F dx2 = dx.squared();
    zz = zz * dx2;
    const F q = x * dx2;
    const F dx3 = dx * dx2;
    zzz = zzz * dx3;
    x = dy.squared() - dx3 - q - q;
    y = F::dot(dy, q - x, -y, dx3);
  }
};

using G1Affine = Affine<Fp>;
using G2Affine = Affine<Fp2>;
using G1 = Point<Fp>;
using G2 = Point<Fp2>;

}  // namespace cuzk
