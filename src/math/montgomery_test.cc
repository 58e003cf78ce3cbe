// The GPU's arithmetic, run on the CPU and compared with blst's.
#include "math/montgomery.h"

#include <gtest/gtest.h>

#include "math/inversion.h"
#include "support/field_cases.h"

namespace cuzk {
namespace {

template <class Traits>
class GpuArithmetic : public testing::Test {};

using AllTraits = testing::Types<FrTraits, FpTraits>;
TYPED_TEST_SUITE(GpuArithmetic, AllTraits);

TYPED_TEST(GpuArithmetic, AgreesWithBlst) {
  using Gpu = Montgomery<TypeParam>;
  const auto values = awkward_elements<PrimeField<TypeParam>>(120);
  for (const auto& x : values) {
    const auto& a = x.montgomery;
    ASSERT_EQ(Gpu::square(a), x.squared().montgomery);
    for (const auto& y : values) {
      const auto& b = y.montgomery;
      ASSERT_EQ(Gpu::add(a, b), (x + y).montgomery);
      ASSERT_EQ(Gpu::subtract(a, b), (x - y).montgomery);
      ASSERT_EQ(Gpu::multiply(a, b), (x * y).montgomery);
      ASSERT_EQ(Gpu::dot(a, b, b, b), (x * y + y * y).montgomery);
      ASSERT_EQ(Gpu::dot(a, b, a, b), (x * y + x * y).montgomery);
    }
  }
}

TYPED_TEST(GpuArithmetic, Inverts) {
  for (const auto& x : awkward_elements<PrimeField<TypeParam>>(3000)) {
    ASSERT_EQ(Inversion<TypeParam>::invert(x.montgomery), x.inverse().montgomery);
  }
}

template <size_t Rows>
void expect_products_by_table() {
  using Gpu = Montgomery<FrTraits>;
  const auto values = awkward_elements<Fr>(60);
  const Fr word = Fr::from(uint64_t{1} << 32);
  const Fr over_first_row = word.power(8 / Rows + 1).inverse();
  for (const Fr& awkward : values) {
    // The constant is chosen so that the table's first row has an extreme value.
    const Fr constant = Fr::from_integer(awkward.montgomery) * over_first_row;
    std::array<Fr::Words, Rows> rows;
    for (uint32_t j = 0; j < Rows; ++j) {
      rows[j] = (constant * word.power((j + 1) * 8 / Rows + 1)).to_integer();
    }
    for (const Fr& x : values) {
      const Fr::Words unreduced = Gpu::lazy_add(x.montgomery, FrTraits::modulus());
      for (const Fr::Words& factor : {x.montgomery, unreduced}) {
        const Fr::Words result = Gpu::multiply_by_table(factor, rows);
        ASSERT_EQ(Gpu::may_be_unreduced(result) ? Gpu::reduce_once(result) : result,
                  (x * constant).montgomery);
      }
    }
  }
}

TEST(GpuProductByTable, AgreesWithBlst) {
  expect_products_by_table<2>();
  expect_products_by_table<4>();
  expect_products_by_table<8>();
}

TEST(GpuProducts, TakeUnreducedAndShortFactors) {
  using Gpu = Montgomery<FrTraits>;
  const auto values = awkward_elements<Fr>(60);
  const Fr over_word = Fr::from(uint64_t{1} << 32).inverse();
  for (const Fr& x : values) {
    for (const Fr& y : values) {
      const auto &a = x.montgomery, &b = y.montgomery;
      ASSERT_EQ(Gpu::multiply(a, Gpu::lazy_add(b, b)), (x * (y + y)).montgomery);
      ASSERT_EQ(Gpu::multiply(a, Gpu::lazy_subtract(b, a)), (x * (y - x)).montgomery);
      ASSERT_EQ(Gpu::multiply_by_word(a, b[0]), (x * Fr::from(b[0]) * over_word).montgomery);
    }
  }
}

TEST(GpuComplexProduct, AgreesWithBlst) {
  using Gpu = Montgomery<FpTraits>;
  const auto values = awkward_elements<Fp>(64);
  Random random(1);
  const auto any = [&] { return values[random() % values.size()]; };
  for (int i = 0; i < 5000; ++i) {
    const std::array<Fp2, 4> x = {{{any(), any()}, {any(), any()}, {any(), any()}, {any(), any()}}};
    const auto of = [](const Fp2& value) {
      return Gpu::Complex{value.re.montgomery, value.im.montgomery};
    };
    ASSERT_EQ(Gpu::complex_product(of(x[0]), of(x[1])), of(x[0] * x[1]));
    ASSERT_EQ(Gpu::complex_dot(of(x[0]), of(x[1]), of(x[2]), of(x[3])),
              of(x[0] * x[1] + x[2] * x[3]));
  }
}

}  // namespace
}  // namespace cuzk
