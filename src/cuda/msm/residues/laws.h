// Mixed additions in G1 and G2 on residues. Neither has a branch.
//
// A key's point is stored by its Montgomery form, so its coordinates arrive multiplied by rho. That
// costs nothing: each law keeps some coordinates of its sum multiplied by -1 / rho, which makes up
// for it. All coordinates of a sum stay below 1.2 p in size.
#pragma once

#include "cuda/residues/field.h"
#include "math/hessian.h"

namespace cuzk::gpu {

template <class F>
struct ResidueLaw;

// The law of math/hessian.h for the point (-1 : y : z), which takes seven reductions and one
// negation. The two numbers of a quad belong to different sums.
template <>
struct ResidueLaw<Fp> {
  using Sum = std::array<Residues, 3>;

  CUZK_HD static constexpr bool is_scaled(uint32_t coordinate) { return coordinate == 0; }
  // What a coordinate that has arrived must be multiplied by, if `has_factor`.
  CUZK_HD static constexpr bool has_factor(uint32_t coordinate) { return coordinate == 0; }
  CUZK_HD static ResidueConstant factor(uint32_t /*coordinate*/, bool turns) {
    return turns ? ResidueConstant::kTurnedG1MinusOverRho : ResidueConstant::kMinusOverRho;
  }

  // The point must already have been negated, by exchanging its coordinates.
  CUZK_HD static void add(const ResidueField& field, Sum& sum, const Residues& point_y,
                          const Residues& point_z, const PerLane<bool>& /*is_negated*/) {
    const Residues& x = sum[0];
    const Residues& y = sum[1];
    const Residues& z = sum[2];
    const Residues yz = field.product(y, point_z);
    Residues xz = field.product(x, point_z);
    const Residues xy = field.product(x, point_y);
    Residues zy = field.product(z, point_y);
    Residues minus_xz;
    field.each_residue([&](const ResidueAt& at, const WordModulus& modulus) {
      if (at.word < 3) at(zy) = modulus.least(at(zy));
      at(xz) = modulus.least(at(xz));
      at(minus_xz) = modulus.modulus - at(xz);
    });
    // In M's residues, b must be at most the modulus.
    const auto dot = [&](const Residues& a, const Residues& b, const Residues& c,
                         const Residues& d) {
      return field.reduced([&](const ResidueAt& at, ProductSum& terms) {
        terms.add(at(a), at(b));
        terms.add(at(c), at(d));
      });
    };
    sum = {dot(xy, minus_xz, z, y), dot(yz, xz, z, zy), dot(xy, zy, yz, y)};
  }
};

// The XYZZ law of math/point.h, in nine reductions. The two numbers of a quad are the real and the
// imaginary part of one element of Fp2. The residues of a sum's x are below their moduli. Since zz
// and zzz are negated, so are dx and dy, and that only changes the signs of y and zzz together.
template <>
struct ResidueLaw<Fp2> {
  using Sum = std::array<Residues, 4>;

  CUZK_HD static constexpr bool is_scaled(uint32_t coordinate) { return coordinate >= 2; }
  CUZK_HD static constexpr bool has_factor(uint32_t /*coordinate*/) { return true; }
  CUZK_HD static ResidueConstant factor(uint32_t coordinate, bool turns) {
    if (is_scaled(coordinate)) return ResidueConstant::kMinusOverRhoSquared;
    return turns && coordinate == 0 ? ResidueConstant::kTurnedG2OverRho : ResidueConstant::kOverRho;
  }

  CUZK_HD static void add(const ResidueField& field, Sum& sum, const Residues& point_x,
                          const Residues& point_y, const PerLane<bool>& is_negated) {
    Residues& x = sum[0];
    Residues& y = sum[1];
    Residues& zz = sum[2];
    Residues& zzz = sum[3];
    // A term that is only added goes inside a reduction, as a product with one of these.
    const Residues one = field.constant([](auto, auto) { return ResidueConstant::kOne; });
    const Residues minus_two =
        field.constant([](auto, auto) { return ResidueConstant::kMinusTwo; });
    const auto times = [&](const Residues& a, const Factor& b) {
      return field.reduced(
          [&](const ResidueAt& at, ProductSum& terms) { b.add_times(a, at, terms); });
    };

    // Were x and y both added outside the reductions, the coordinates would grow without bound.
    Residues sum_x = times(zz, Factor(field, point_x));
    field.each_residue([&](const ResidueAt& at, const WordModulus& modulus) {
      at(sum_x) = modulus.add(at(sum_x), at(x));
    });
    const Factor dx(field, sum_x);
    const Factor signed_y = Factor(field, point_y).negated_where(is_negated);
    const Factor dy(field, field.reduced([&](const ResidueAt& at, ProductSum& terms) {
      signed_y.add_times(zzz, at, terms);
      terms.add(at(y), at(one));
    }));
    const Factor dx2(field, times(dx.plus, dx));
    zz = times(zz, dx2);
    Residues q = times(x, dx2);
    const Factor dx3(field, times(dx.plus, dx2));
    zzz = times(zzz, dx3);
    x = field.reduced([&](const ResidueAt& at, ProductSum& terms) {
      dy.add_times(dy.plus, at, terms);
      terms.add(at(dx3.plus), at(one));
      terms.add(at(q), at(minus_two));
    });
    field.each_residue([&](const ResidueAt& at, const WordModulus& modulus) {
      at(x) = modulus.least(at(x));
      at(q) = modulus.add(at(q), modulus.modulus - at(x));
    });
    const Factor minus_dx3(dx3.minus, dx3.plus);
    y = field.reduced([&](const ResidueAt& at, ProductSum& terms) {
      dy.add_times(q, at, terms);
      minus_dx3.add_times(y, at, terms);
    });
  }

 private:
  // An element of Fp2 and its negative, with residues that are at most their moduli.
  struct Factor {
    CUZK_HD Factor(const Residues& its_plus, const Residues& its_minus)
        : plus(its_plus), minus(its_minus) {}
    CUZK_HD Factor(const ResidueField& field, const Residues& value) {
      field.each_residue([&](const ResidueAt& at, const WordModulus& modulus) {
        at(plus) = modulus.least(at(value));
        at(minus) = modulus.modulus - at(plus);
      });
    }

    CUZK_HD Factor negated_where(const PerLane<bool>& is_negated) const {
      Factor result = *this;
      each_lane([&](uint32_t lane) {
        if (!is_negated[lane]) return;
        result.plus[lane] = minus[lane];
        result.minus[lane] = plus[lane];
      });
      return result;
    }

    CUZK_HD void add_times(const Residues& a, const ResidueAt& at, ProductSum& terms) const {
      const ResidueAt re{at.lane, 0, at.word};
      const ResidueAt im{at.lane, 1, at.word};
      terms.add(re(a), at(plus));
      terms.add(im(a), at.row == 0 ? im(minus) : re(plus));
    }

    Residues plus;
    Residues minus;
  };
};

}  // namespace cuzk::gpu
