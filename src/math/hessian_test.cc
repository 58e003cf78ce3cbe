// Hessian arithmetic beside the XYZZ formulas, and the GPU's lazy law beside the plain one.
#include "math/hessian.h"

#include <gtest/gtest.h>

#include "support/field_cases.h"

namespace cuzk {
namespace {

Hessian hessian(const G1Affine& point) { return Hessian::from(HessianAffine::from(point)); }

TEST(HessianForm, AddsLikeXyzzOnEqualOppositeAndIdentityPoints) {
  Random random(1);
  std::vector<G1Affine> points = random_points<Fp>(random, 3);
  points.insert(points.end(), {-points[0], G1Affine{}});
  for (const G1Affine& a : points) {
    EXPECT_EQ(HessianAffine::from(a).is_on_curve(), !a.is_identity());
    EXPECT_EQ(hessian(a).doubled().to_xyzz(), G1::from(a).doubled());
    EXPECT_EQ((-hessian(a)).to_xyzz(), G1::from(-a));
    for (const G1Affine& b : points) {
      for (const G1Affine& c : points) {
        Hessian sum = hessian(a);
        (sum += hessian(b)) += hessian(c);
        EXPECT_EQ(sum.to_xyzz(), G1::from(a) + G1::from(b) + G1::from(c));
      }
    }
  }
}

TEST(HessianForm, AFailedAdditionShowsAtTheEndOfARun) {
  Random random(2);
  const std::vector<G1Affine> points = random_points<Fp>(random, 4);
  for (const G1Affine& second : {points[0], G1Affine{}, -points[0], points[1]}) {
    auto sum = hessian(points[0]).triple();
    for (const G1Affine& next : {second, points[2], points[3]}) {
      sum = PlainHessianLaw::add(sum, HessianAffine::from(next));
    }
    EXPECT_EQ(Hessian::from(sum).has_failed(), second == points[0] || second.is_identity());
  }
}

// The law is a polynomial identity, so the operands need not be points of the curve.
TEST(HessianForm, TheLazyLawAgreesWithThePlainOneOverItsWholeRange) {
  const std::vector<Fp> values = awkward_elements<Fp>(48);
  const Fp::Words three_p = words::times(FpTraits::modulus(), 3);
  Random random(3);
  // Half of the values are the least or the largest, to reach the ends of the bounds.
  const auto any = [&] { return values[random() % (random() % 2 == 0 ? 4 : values.size())]; };
  for (int round = 0; round < 4000; ++round) {
    const PlainHessianLaw::Triple a = {any(), any(), any()};
    const PlainHessianLaw::Triple b = {any(), any(), any()};
    LazyHessianLaw::Triple lazy_a;
    for (size_t i = 0; i < 3; ++i) {
      lazy_a[i] = words::add(a[i].montgomery, words::times(FpTraits::modulus(), random() % 3));
    }
    const HessianAffine stored{b[1], b[2]};
    const LazyHessianLaw::Triple lazy_b = {b[0].montgomery, b[1].montgomery, b[2].montgomery};
    const bool is_mixed = round % 2 == 0;
    const auto expected = is_mixed ? PlainHessianLaw::add(a, stored) : PlainHessianLaw::add(a, b);
    const auto found =
        is_mixed ? LazyHessianLaw::add(lazy_a, stored) : LazyHessianLaw::add(lazy_a, lazy_b);
    for (size_t i = 0; i < 3; ++i) {
      ASSERT_TRUE(is_less(found[i], three_p)) << "round " << round;
      ASSERT_EQ(LazyHessianLaw::reduced(found)[i], expected[i].montgomery) << "round " << round;
    }
  }
}

TEST(Endomorphism, MultipliesByLambdaInBothGroups) {
  const Fr factor = Fr::from_integer(words::part<0, 8>(lambda()));
  EXPECT_EQ(factor.squared() + factor + Fr::one(), Fr{});
  EXPECT_EQ(times_lambda(hessian(generator<Fp>())).to_xyzz(), multiply(generator<Fp>(), factor));
  EXPECT_EQ(times_lambda(G2::from(generator<Fp2>())), multiply(generator<Fp2>(), factor));
}

}  // namespace
}  // namespace cuzk
