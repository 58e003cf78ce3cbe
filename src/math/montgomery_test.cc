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

TEST(GpuComplexProduct, AgreesWithBlst) {
  const auto values = awkward_elements<Fp>(64);
  Random random(1);
  const auto any = [&] { return values[random() % values.size()]; };
  for (int i = 0; i < 5000; ++i) {
    const Fp2 x{any(), any()};
    const Fp2 y{any(), any()};
    const auto [re, im] = Montgomery<FpTraits>::complex_product(x.re.montgomery, x.im.montgomery,
                                                                y.re.montgomery, y.im.montgomery);
    ASSERT_TRUE((Fp2{{re}, {im}}) == x * y);
  }
}

}  // namespace
}  // namespace cuzk
