#include "math/eisenstein.h"

#include <gtest/gtest.h>

#include "support/field_cases.h"

namespace cuzk {
namespace {

TEST(Kite, NumbersItsMembersRowByRowWithoutGaps) {
  for (uint32_t size = 2; size < 80; ++size) {
    const Kite kite{size};
    uint32_t next = 0;
    for (uint32_t y = 0; y <= size; ++y) {
      for (uint32_t x = 0; x <= size; ++x) {
        if (!kite.contains(x, y)) continue;
        ASSERT_LT(std::max(x, y), kite.lines());
        ASSERT_EQ(kite.index(x, y), next++) << size;
      }
    }
    ASSERT_EQ(kite.count(), next) << size;
  }
}

// Random scalars, and those around the corners and the edges of the hexagon of all scalars.
std::vector<Fr> scalars_to_recode(const Fr& w) {
  std::vector<Fr> scalars;
  for (const Fr& integer : awkward_elements<Fr>(300)) {
    scalars.push_back(Fr::from_integer(integer.montgomery));
  }
  const Fr sixth = Fr::from_integer(words::part<0, 8>(lambda())) * Fr::from(6).inverse();
  for (uint32_t i = 0; i < 7 * 7 * 9; ++i) {
    const Fr a = sixth * Fr::from(i % 7) + Fr::from(i / 49 % 3) - Fr::one();
    const Fr b = sixth * Fr::from(i / 7 % 7) + Fr::from(i / 147) - Fr::one();
    scalars.push_back(a + b * w);
  }
  return scalars;
}

TEST(EisensteinDigits, LieInTheKiteAndAddUpToTheScalar) {
  const Fr w = Fr::from_integer(words::part<0, 8>(lambda()));
  const std::vector<Fr> scalars = scalars_to_recode(w);
  for (uint32_t count = EisensteinBase::kFewestDigits; count <= EisensteinBase::kMostDigits;
       ++count) {
    const EisensteinBase base(count);
    for (const Fr& scalar : scalars) {
      Fr sum;
      uint32_t places_left = count;
      base.recode(scalar.to_integer(), [&](uint32_t place, const EisensteinDigit& digit) {
        EXPECT_EQ(place, --places_left);
        EXPECT_TRUE(digit.x == 0 ? digit.y == 0 : base.kite().contains(digit.x, digit.y));
        Fr value = Fr::from(digit.x) + Fr::from(digit.y) * (Fr::one() + w);
        for (uint32_t turn = 0; turn < digit.turns; ++turn) value *= w;
        sum = sum * Fr::from(base.base()) + (digit.is_negative ? -value : value);
      });
      ASSERT_EQ(sum, scalar) << count << " digits";
    }
  }
}

}  // namespace
}  // namespace cuzk
