// G1 in Hessian form, in which an addition takes a fifth fewer products than in XYZZ form.
//
// With S = 2 beta + 1, a root of -3, the map (x, y) -> (x : 2S + y : 2S - y) takes y^2 = x^3 + 4 to
// the curve Y^3 + Z^3 = 12 S X^3. Negation swaps Y and Z. Within G1 only the identity has X = 0.
// The addition law is that of Bernstein, Chuengsatiansup, Kohel and Lange, "Twisted Hessian
// curves". It needs no branch for the identity or for opposite points, and fails for equal points.
#pragma once

#include "math/endomorphism.h"
#include "math/montgomery.h"

namespace cuzk {

CUZK_HD Fp twice_root_of_minus_3() {
  const Fp root = beta() + beta() + Fp::one();
  return root + root;
}

// The point (1 : y : z). (0, 0), which is not on the curve, stands for the identity.
struct HessianAffine {
  Fp y;
  Fp z;

  CUZK_HD bool is_identity() const { return y.is_zero() && z.is_zero(); }
  CUZK_HD HessianAffine operator-() const { return {z, y}; }

  CUZK_HD static HessianAffine from(const G1Affine& point) {
    const Fp over_x = point.x.inverse();
    return {(twice_root_of_minus_3() + point.y) * over_x,
            (twice_root_of_minus_3() - point.y) * over_x};
  }

  CUZK_HD bool is_on_curve() const {
    const Fp sum = y + z;
    const Fp product = y * z;
    const Fp six_s = twice_root_of_minus_3() + twice_root_of_minus_3() + twice_root_of_minus_3();
    return sum * (sum.squared() - product - product - product) == six_s + six_s;
  }
};

// The addition law as it is written, on reduced coordinates. The host uses it, and tests compare
// LazyHessianLaw with it. A failed addition gives Y = Z = 0, and so does every addition after it.
struct PlainHessianLaw {
  using Triple = std::array<Fp, 3>;

  CUZK_HD static Triple add(const Triple& a, const Triple& b) {
    const Triple u = {a[1] * b[2], a[0] * b[1], a[2] * b[0]};
    const Triple v = {a[2] * b[1], a[1] * b[0], a[0] * b[2]};
    return {u[1] * v[2] - u[2] * v[1], u[2] * v[0] - u[0] * v[2], u[0] * v[1] - u[1] * v[0]};
  }
  CUZK_HD static Triple add(const Triple& a, const HessianAffine& b) {
    return add(a, {Fp::one(), b.y, b.z});
  }
  CUZK_HD static Triple reduced(const Triple& a) { return a; }
};

// The same law as a GPU computes it. The first operand and the result have coordinates below 3 p,
// so that the cross product needs no conditional subtraction. R is more than 9.8 p.
class LazyHessianLaw {
  using Mont = Montgomery<FpTraits>;
  using Words = Mont::Words;
  using Wide = Mont::Wide;

 public:
  using Triple = std::array<Words, 3>;

  // 11 products and 6.75 reductions. The coordinates of b are reduced.
  CUZK_HD static Triple add(const Triple& a, const Triple& b) {
    const auto [u0, v2] = both_products(b[2], a[1], a[0]);
    const auto [u1, v0] = both_products(b[1], a[0], a[2]);
    const auto [u2, v1] = both_products(b[0], a[2], a[1]);
    return cross({u0, u1, u2}, {v0, v1, v2});
  }

  // 9 products and 5.5 reductions.
  CUZK_HD static Triple add(const Triple& a, const HessianAffine& b) {
    const auto [u0, v2] = both_products(b.z.montgomery, a[1], a[0]);
    const auto [u1, v0] = both_products(b.y.montgomery, a[0], a[2]);
    return cross({u0, u1, a[2]}, {v0, a[1], v2});
  }

  CUZK_HD static Triple reduced(Triple a) {
    CUZK_UNROLL
    for (Words& value : a) value = Mont::reduce_once(Mont::reduce_once(value));
    return a;
  }

 private:
  // Both results are below 2.31 p.
  CUZK_HD static std::array<Words, 2> both_products(Words factor, Words a, Words b) {
    const Mont::SharedFactor shared = Mont::share(factor);
    return {Mont::multiply_shared(shared, a), Mont::multiply_shared(shared, b)};
  }

  // The cross product of u and v in five products. All six numbers are below 3 p, and all but u[2]
  // and v[1] are below 2.31 p.
  CUZK_HD static Triple cross(const Triple& u, const Triple& v) {
    constexpr Words kP = FpTraits::modulus();
    constexpr Words kTwoP = words::times(kP, 2);
    constexpr Words kThreeP = words::times(kP, 3);
    const Words minus_u0 = words::subtract(kThreeP, u[0]);
    const Wide first = words::schoolbook_product(minus_u0, v[2]);
    // The dividend is in [0, 14 p^2), so y is below 2.5 p.
    const Words y = Mont::called_multiply_add(first, u[2], v[0]);
    const Words across = words::add(minus_u0, u[1]);
    const Words along = words::add(v[1], v[2]);
    const Wide second = words::subtract(first, words::schoolbook_product(across, along));
    // The other two dividends are u[2] v[1] - u[1] v[2] and u[1] (3p - v[0]) - minus_u0 v[1]. They
    // are within 9 p^2 of zero, so their quotients are between -0.92 p and 1.92 p.
    const Words minus_x = Mont::called_multiply_add(second, v[1], words::add(across, u[2]));
    const Words z =
        Mont::called_multiply_add(second, u[1], words::add(words::subtract(kThreeP, v[0]), along));
    return {words::subtract(kTwoP, minus_x), y, words::add(z, kP)};
  }
};

// The point (x : y : z). Any triple with x = 0 stands for the identity, so zero bytes do.
struct Hessian {
#ifdef __CUDA_ARCH__
  using Law = LazyHessianLaw;
#else
  using Law = PlainHessianLaw;
#endif

  Fp x;
  Fp y;
  Fp z;

  CUZK_HD static Hessian from(const HessianAffine& point) {
    return point.is_identity() ? Hessian{} : Hessian{Fp::one(), point.y, point.z};
  }
  CUZK_HD static Hessian from(const Law::Triple& sum) {
    const Law::Triple reduced = Law::reduced(sum);
    return {Fp{reduced[0]}, Fp{reduced[1]}, Fp{reduced[2]}};
  }
  CUZK_HD Law::Triple triple() const {
#ifdef __CUDA_ARCH__
    return {x.montgomery, y.montgomery, z.montgomery};
#else
    return {x, y, z};
#endif
  }

  CUZK_HD bool is_identity() const { return x.is_zero(); }
  // Whether the addition that gave this triple, or one before it, had equal operands.
  CUZK_HD bool has_failed() const { return y.is_zero() && z.is_zero(); }
  CUZK_HD Hessian operator-() const { return {x, z, y}; }

  CUZK_HD HessianAffine to_affine() const {
    const Fp over_x = x.inverse();
    return {y * over_x, z * over_x};
  }

  CUZK_HD G1 to_xyzz() const {
    if (is_identity()) return {};
    const Fp d = y + z;
    const Fp scale = twice_root_of_minus_3() * d;
    return {(x + x) * scale, (y - z) * scale * d, d.squared(), d.squared() * d};
  }

  CUZK_HD_CALL Hessian doubled() const {
    const Fp y3 = y.squared() * y;
    const Fp z3 = z.squared() * z;
    const Fp ax3 = -(y3 + z3);  // By the curve's equation.
    return {x * (z3 - y3), z * (y3 - ax3), y * (ax3 - z3)};
  }

  // Accepts the identity, equal points and opposite points.
  CUZK_HD Hessian& operator+=(const Hessian& other) {
    if (other.is_identity()) return *this;
    if (is_identity()) return *this = other;
    const Hessian sum = from(Law::add(triple(), other.triple()));
    // Doubles a copy: if this point's address were passed on, a GPU could not keep it in registers.
    return *this = sum.has_failed() ? Hessian{other}.doubled() : sum;
  }
};

CUZK_HD Hessian times_lambda(Hessian point) {
  point.x *= beta();
  return point;
}

}  // namespace cuzk
