#include "math/curve.h"

#include "math/fixed_base.h"
#include "math/point_encoding.h"
#include "math/scaled_point.h"
#include "support/random.h"
#include "support/testing.h"

namespace cuzk {
namespace {

TEST(Field, BytesMustBeBelowTheModulus) {
  Bytes32 bytes = to_bytes(-Fr::one());
  EXPECT_EQ(fr_from_bytes(bytes), -Fr::one());
  ++bytes[0];
  EXPECT_FALSE(fr_from_bytes(bytes));
  EXPECT_EQ(to_hex(-Fr::one()), "73eda753299d7d483339d80809a1d80553bda402fffe5bfeffffffff00000000");
}

TEST(Field, EveryWayOfInvertingAgrees) {
  Random random(1);
  const std::vector<Fr> values = random_frs(random, 5);
  std::vector<Fr> inverses = values;
  invert_all(inverses);
  const Fr::Words minus_two = (-Fr::from(2)).to_integer();
  for (size_t i = 0; i < values.size(); ++i) {
    EXPECT_EQ(values[i] * inverses[i], Fr::one());
    EXPECT_EQ(values[i].inverse(), inverses[i]);
    EXPECT_EQ(values[i].power(minus_two.data(), minus_two.size()), inverses[i]);
  }
  EXPECT_EQ(Fp::from(3).inverse() * Fp::from(3), Fp::from(1));
  EXPECT_EQ(Fp::one(), Fp::from(1));
}

template <class F>
class Group : public testing::Test {
 protected:
  static Affine<F> times(const Fr& k) { return multiply(generator<F>(), k).to_affine(); }
};
using Fields = testing::Types<Fp, Fp2>;
TYPED_TEST_SUITE(Group, Fields);

TYPED_TEST(Group, AdditionAgreesWithBlstInEverySpecialCase) {
  Random random(2);
  const Fr k = random_fr(random);
  for (const Fr& a : {Fr{}, k}) {
    for (const Fr& b : {Fr{}, k, -k, random_fr(random)}) {
      const auto left = multiply(generator<TypeParam>(), a);
      auto mixed = left;
      mixed += this->times(b);
      EXPECT_EQ(mixed.to_affine(), this->times(a + b));
      EXPECT_EQ((left + multiply(generator<TypeParam>(), b)).to_affine(), this->times(a + b));
      EXPECT_EQ(left.doubled().to_affine(), this->times(a + a));
    }
  }
}

TYPED_TEST(Group, EncodingsRoundTripAndRejectDamage) {
  const auto point = this->times(Fr::from(99));
  EXPECT_EQ(decompress<TypeParam>(compress(point)), point);
  auto encoded = point;
  encode_in_place(encoded);
  for (size_t bit = 0; bit < 8 * sizeof(point); bit += bit < 8 ? 1 : 37) {
    auto damaged = encoded;
    bytes_of(std::span(&damaged, 1))[bit / 8] ^= 1U << (bit % 8);
    EXPECT_FALSE(decode_in_place(damaged)) << bit;
  }
  ASSERT_TRUE(decode_in_place(encoded));
  EXPECT_EQ(encoded, point);
  Affine<TypeParam> hole;
  EXPECT_FALSE(decode_in_place(hole));
}

TYPED_TEST(Group, FixedBaseEqualsMultiplication) {
  Random random(4);
  ThreadPool pool(2);
  std::vector<Fr> scalars = random_frs(random, kFixedBaseBatch + 3);
  scalars[1] = Fr{};
  scalars[2] = -Fr::one();
  for (const uint32_t window : {3U, 5U, 8U}) {
    const auto table = fixed_base_table(generator<TypeParam>(), window, pool);
    std::vector<Affine<TypeParam>> points(scalars.size());
    const FixedBase<TypeParam> work{table.data(), window, scalars.data(), points.data(),
                                    scalars.size()};
    for (size_t batch = 0; batch < 2; ++batch) work(batch);
    for (size_t i = 0; i < scalars.size(); ++i) {
      auto expected = this->times(scalars[i]);
      encode_in_place(expected);
      EXPECT_EQ(points[i], expected) << i;
    }
  }
}

TEST(Jacobian, AddsEqualOppositeAndIdentityPoints) {
  const auto times = [](const Fr& k) { return multiply(generator<Fp>(), k); };
  const Fr six = Fr::from(6);
  for (const Fr& k : {six, -six, Fr::from(5)}) {
    Jacobian sum;
    sum.add(times(Fr::from(3)).to_affine());
    sum.twice();
    sum.add(times(k).to_affine());
    EXPECT_EQ(sum.to_point(), times(six + k));
    sum.twice();
    sum.add(generator<Fp>());
    EXPECT_EQ(sum.to_point(), times(six + k + six + k + Fr::one()));
  }
}

TEST(Pairing, IsBilinear) {
  const Fr k = Fr::from(12345);
  std::array pairs = {std::pair{multiply(generator<Fp>(), k).to_affine(), generator<Fp2>()},
                      std::pair{-generator<Fp>(), multiply(generator<Fp2>(), k).to_affine()}};
  EXPECT_TRUE(pairings_cancel(pairs));
  pairs[1].first = generator<Fp>();
  EXPECT_FALSE(pairings_cancel(pairs));
}

}  // namespace
}  // namespace cuzk
