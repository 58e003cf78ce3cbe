// Scalars as digits in the Eisenstein integers a + b w, where w^2 + w + 1 = 0.
//
// w acts on points as lambda does (math/endomorphism.h), so the six units +-1, +-w and +-w^2 cost
// next to nothing, and six digits can share one bucket of an MSM where signed digits share in
// pairs. A scalar is first written as one Eisenstein integer of 128 bits, and then in an ordinary
// base m. The digits fill a hexagon around zero, which the units rotate onto itself.
#pragma once

#include <algorithm>
#include <cmath>

#include "math/endomorphism.h"
#include "math/words.h"

namespace cuzk {

// One sixth of the hexagon: the numbers x + y (1 + w) with x >= 1, y >= 0, 2x + y <= size and
// x + 2y <= size. They are numbered row by row, where a row is one value of y.
struct Kite {
  uint32_t size;

  // One more than the largest x or y.
  CUZK_HD uint32_t lines() const { return size / 2 + 1; }
  CUZK_HD bool contains(uint32_t x, uint32_t y) const {
    return x >= 1 && 2 * x + y <= size && x + 2 * y <= size;
  }
  CUZK_HD uint32_t index(uint32_t x, uint32_t y) const {
    // The first `upper` rows have (size - y) / 2 numbers, and the later ones have size - 2y.
    const uint32_t upper = y < size / 3 + 1 ? y : size / 3 + 1;
    const uint32_t in_upper = size * size / 4 - (size - upper) * (size - upper) / 4;
    return in_upper + (y - upper) * (size + 1 - upper - y) + x - 1;
  }
  CUZK_HD uint32_t count() const { return index(1, lines()); }
};

// (x + y (1 + w)) w^turns, or its negative. The digit zero has x = 0.
struct EisensteinDigit {
  uint32_t x = 0;
  uint32_t y = 0;
  uint32_t turns = 0;
  bool is_negative = false;

  // Both are below 2^14 in size.
  CUZK_HD static EisensteinDigit from(int32_t a, int32_t b) {
    // Multiplying a number by w shifts these three differences by one place.
    const std::array<int32_t, 4> differences = {a - b, b, -a, a - b};
    // Unless all are zero, just one pair has an x that is not zero and a y that has no other sign.
    int32_t x = differences[0];
    int32_t y = differences[1];
    uint32_t turns = 0;
    CUZK_UNROLL
    for (uint32_t i = 1; i < 3; ++i) {
      if (differences[i] == 0 || differences[i] * differences[i + 1] < 0) continue;
      x = differences[i];
      y = differences[i + 1];
      turns = i;
    }
    return {static_cast<uint32_t>(std::abs(x)), static_cast<uint32_t>(std::abs(y)), turns, x < 0};
  }
};

// The least base in which every scalar has a given number of digits.
class EisensteinBase {
 public:
  static constexpr uint32_t kFewestDigits = 10;
  static constexpr uint32_t kMostDigits = 32;

  explicit EisensteinBase(uint32_t digits) : digits_(digits) {
    constexpr double kAboveLambda = 2.28989e38;
    base_ = static_cast<uint32_t>(std::ceil(std::pow(kAboveLambda, 1.0 / digits)));
    std::array<uint32_t, 9> quotient{};
    quotient.back() = 1U << 31;
    for (uint32_t done = 0; done < digits; ++done) {
      uint64_t rest = 0;
      for (size_t i = quotient.size(); i-- > 0; rest %= base_) {
        rest = rest << 32 | quotient[i];
        quotient[i] = static_cast<uint32_t>(rest / base_);
      }
    }
    std::copy_n(quotient.begin(), reciprocal_.size(), reciprocal_.begin());
  }

  CUZK_HD uint32_t digits() const { return digits_; }
  CUZK_HD uint32_t base() const { return base_; }
  // Holds every digit that is not zero, up to its unit.
  CUZK_HD Kite kite() const { return {base_ + 1}; }

  // Calls emit(place, digit) for each place from the highest down, such that the sum of
  // digit * base^place is the scalar modulo r. The scalar is an integer below r.
  template <class Emit>
  CUZK_HD void recode(const words::Words<8>& scalar, const Emit& emit) const {
    // What remains to be written, divided by the value of the next higher place. It stays within
    // the hexagon of numbers that are nearer to zero than to any other Eisenstein integer.
    auto [a, b] = split(scalar);
    int32_t whole_a = to_fraction(a);
    int32_t whole_b = to_fraction(b);
    for (uint32_t place = digits_; place-- > 0;) {
      const int32_t above_a = whole_a * static_cast<int32_t>(base_) + times_base(a);
      const int32_t above_b = whole_b * static_cast<int32_t>(base_) + times_base(b);
      const auto [up_a, up_b] = nearest_corner(a[4] >> 3, b[4] >> 3, 1U << 29);
      whole_a = up_a ? -1 : 0;
      whole_b = up_b ? -1 : 0;
      emit(place, EisensteinDigit::from(above_a - whole_a, above_b - whole_b));
    }
  }

 private:
  using Five = words::Words<5>;

  // Which of 0, 1, w and 1 + w is nearest to (x + y w) / one. Both x and y are in [0, 1.01 one].
  CUZK_HD static std::array<bool, 2> nearest_corner(uint32_t x, uint32_t y, uint32_t one) {
    // Above the short diagonal 1 + w competes with 1 and w, and below it 0 does.
    const bool is_high = x + y > one;
    return {is_high ? 2 * x >= y : 2 * x > one + y, is_high ? 2 * y >= x : 2 * y > one + x};
  }

  // The shortest a + b w with a + b lambda = scalar modulo r, in two's complement.
  CUZK_HD static std::array<Five, 2> split(const words::Words<8>& scalar) {
    constexpr Five kOverLambda = {0x1c4fa4d3, 0x7b67f718, 0xb1fb7291, 0xf00fd56e,
                                  0xbe35f678};  // 2^287 / lambda.
    // The quotient is short by less than 1 + 2^-30, so the remainder is at most about lambda.
    const auto quotient = words::part<0, 4>(
        from_bit_31<5>(words::schoolbook_product(words::part<3, 5>(scalar), kOverLambda)));
    const auto remainder =
        words::subtract(words::part<0, 4>(scalar),
                        words::part<0, 4>(words::schoolbook_product(quotient, lambda())));
    const auto [up_a, up_b] = nearest_corner(remainder[3] >> 3, quotient[3] >> 3, lambda()[3] >> 3);
    // Both lambda - w and 1 + (lambda + 1) w stand for zero.
    const Five wide_lambda = words::part<0, 5>(lambda());
    const Five one_if_a = {up_a ? 1U : 0U};
    const Five one_if_b = {up_b ? 1U : 0U};
    const Five a = words::subtract(words::part<0, 5>(remainder), one_if_b);
    const Five b = words::subtract(words::add(words::part<0, 5>(quotient), one_if_a), one_if_b);
    return {words::subtract(a, words::masked(wide_lambda, 0 - one_if_a[0])),
            words::subtract(b, words::masked(wide_lambda, 0 - one_if_b[0]))};
  }

  // Five words of a product, from the top bit of word `First` on.
  template <size_t First>
  CUZK_HD static Five from_bit_31(const words::Words<10>& product) {
    const auto source = words::part<First, 6>(product);
    Five result;
    CUZK_UNROLL
    for (size_t i = 0; i < 5; ++i) result[i] = source[i] >> 31 | source[i + 1] << 1;
    return result;
  }

  // Divides a signed value by base^digits. Leaves the fraction in 160 bits, and returns the whole
  // part, which is -1 or 0. The error is far below the lowest digit's worth.
  CUZK_HD int32_t to_fraction(Five& value) const {
    const bool is_negative = value[4] != 0;
    if (is_negative) value = words::subtract(Five{}, value);
    value = from_bit_31<3>(words::schoolbook_product(value, reciprocal_));
    if (is_negative) value = words::subtract(Five{}, value);
    return is_negative ? -1 : 0;
  }

  // Multiplies a fraction by the base, and returns the whole part of the product.
  CUZK_HD int32_t times_base(Five& fraction) const {
    words::Words<6> lows{};
    words::Words<6> highs{};
    CUZK_UNROLL
    for (size_t i = 0; i < fraction.size(); ++i) {
      const uint64_t product = uint64_t{fraction[i]} * base_;
      lows[i] = static_cast<uint32_t>(product);
      highs[i + 1] = product >> 32;
    }
    const words::Words<6> product = words::add(lows, highs);
    fraction = words::part<0, 5>(product);
    return static_cast<int32_t>(product[5]);
  }

  uint32_t digits_;
  uint32_t base_;
  Five reciprocal_;  // 2^287 / base^digits.
};

}  // namespace cuzk
