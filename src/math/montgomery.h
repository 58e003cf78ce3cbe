// Arithmetic modulo a prime p in Montgomery form, as a GPU does it. R is 2^(32 kN), and p is below
// R / 2. Operands and results are below p, unless a function's comment gives other bounds.
#pragma once

#include "math/words.h"

namespace cuzk {

template <class Traits>
class Montgomery {
 public:
  static constexpr size_t kN = Traits::kWords;
  using Words = words::Words<kN>;
  using Wide = words::Words<2 * kN>;

  CUZK_HD static Words add(const Words& a, const Words& b) { return reduce_once(words::add(a, b)); }

  CUZK_HD static Words subtract(const Words& a, const Words& b) {
    const auto difference = words::subtract(words::part<0, kN + 1>(a), words::part<0, kN + 1>(b));
    const Words wrapped = words::part<0, kN>(difference);
    // A GPU does a short addition under a predicate, but would branch around a long one.
    if constexpr (kN > 8)
      return words::add(wrapped, words::masked(Traits::modulus(), difference[kN]));
    return difference[kN] != 0 ? words::add(wrapped, Traits::modulus()) : wrapped;
  }

  // Both give a result below 2 p, which is cheaper and is good enough for a product to follow.
  CUZK_HD static Words lazy_add(const Words& a, const Words& b) { return words::add(a, b); }
  CUZK_HD static Words lazy_subtract(const Words& a, const Words& b) {
    return words::subtract(words::add(a, Traits::modulus()), b);
  }

  // a b / R. The second factor may be up to 2 p.
  CUZK_HD static Words multiply(const Words& a, const Words& b) {
    return kCalled ? called_multiply(a, b) : reduce_once(lazy_multiply(a, b));
  }

  // The same, with a result below 2 p.
  CUZK_HD static Words lazy_multiply(const Words& a, const Words& b) {
    Sum sum;
    CUZK_UNROLL
    for (size_t i = 0; i < kN; ++i) {
      sum.add_row(a, b[i], i);
      clear_word(sum, i);
    }
    return sum.template total<kN, kN>();
  }

  CUZK_HD static Words square(const Words& a) {
    return kCalled ? called_square(a) : reduce(words::square(a));
  }

  // a b + c d, reduced once.
  CUZK_HD static Words dot(const Words& a, const Words& b, const Words& c, const Words& d) {
    if constexpr (kCalled) return called_dot(a, b, c, d);
    return reduce(words::add(words::schoolbook_product(a, b), words::schoolbook_product(c, d)));
  }

  // wide / R, for anything below R p.
  CUZK_HD static Words reduce(const Wide& wide) { return reduce_once(divide(wide)); }

  // wide / R plus something in [0, p), not reduced further. Both are in two's complement.
  CUZK_HD static Words divide(const Wide& wide) {
    Sum sum;
    sum.halves[0] = words::part<0, 2 * kN + 1>(words::part<0, kN>(wide));
    CUZK_UNROLL
    for (size_t i = 0; i < kN; ++i) clear_word(sum, i);
    return words::add(sum.template total<kN, kN>(), words::part<kN, kN>(wide));
  }

  // The real and the imaginary part of a number in Fp2.
  using Complex = std::array<Words, 2>;

  // a b, in three products and two reductions. Both parts share the product (a0 + a1) b0, and both
  // are below 1.31 p before they are reduced.
  CUZK_HD static Complex complex_product(const Complex& a, const Complex& b) {
    const Wide shared = called_product(lazy_add(a[0], a[1]), b[0]);
    const Words re = reduce_once(called_multiply_add(shared, a[1], minus_sum(b)));
    return {re, reduce_once(called_multiply_add(shared, a[0], lazy_subtract(b[1], b[0])))};
  }

  // a b + c d, in six products and two reductions.
  CUZK_HD static Complex complex_dot(const Complex& a, const Complex& b, const Complex& c,
                                     const Complex& d) {
    const Wide shared = words::add(called_product(lazy_add(a[0], a[1]), b[0]),
                                   called_product(lazy_add(c[0], c[1]), d[0]));
    const Words re = called_multiply_add(words::add(shared, called_product(a[1], minus_sum(b))),
                                         c[1], minus_sum(d));
    const Words im =
        called_multiply_add(words::add(shared, called_product(a[0], lazy_subtract(b[1], b[0]))),
                            c[0], lazy_subtract(d[1], d[0]));
    return {reduce_once(re), reduce_once(im)};
  }

  // Reduces a value that is below 2 p.
  CUZK_HD static Words reduce_once(Words value) {
    const auto less =
        words::subtract(words::part<0, kN + 1>(value), words::part<0, kN + 1>(Traits::modulus()));
    CUZK_UNROLL
    for (size_t i = 0; i < kN; ++i) value[i] = less[kN] != 0 ? value[i] : less[i];
    return value;
  }

  // Products that have a factor in common can share three quarters of their reductions. The shared
  // part is this table, whose row j is the factor divided by R^((3 - j) / 4).
  using SharedFactor = std::array<Words, 4>;
  static constexpr size_t kQuarter = kN / 4;

  CUZK_HD static SharedFactor share(const Words& factor) {
    SharedFactor rows;
    rows[3] = factor;
    CUZK_UNROLL
    for (size_t j = 3; j > 0; --j) {
      Sum sum;
      sum.halves[0] = words::part<0, 2 * kN + 1>(rows[j]);
      CUZK_UNROLL
      for (size_t i = 0; i < kQuarter; ++i) clear_word(sum, i);
      rows[j - 1] = sum.template total<kQuarter, kN>();
    }
    return rows;
  }

  // factor other / R. Each quarter of `other`, which must be below 3 p, is multiplied by its own
  // row. That gives less than (4 + other / R) p, and the result is below 2.31 p.
  CUZK_HD static Words multiply_shared(const SharedFactor& rows, const Words& other) {
    static_assert(Traits::modulus()[kN - 1] >> 29 == 0, "five rows share each top word");
    constexpr Words kTwoP = words::times(Traits::modulus(), 2);
    Sum sum;
    CUZK_UNROLL
    for (size_t i = 0; i < kQuarter; ++i) {
      CUZK_UNROLL
      for (size_t j = 0; j < 4; ++j) sum.add_row(rows[j], other[j * kQuarter + i], i);
      clear_word(sum, i);
    }
    const Words total = sum.template total<kQuarter, kN>();
    return words::subtract(total, words::masked(kTwoP, total[kN - 1] > kTwoP[kN - 1] ? ~0U : 0));
  }

  // (wide + a b) / R plus something in [0, p), not reduced further. `wide` and the result are in
  // two's complement. `a` must be below R - p, and `b` may be any number.
  CUZK_HD static Words multiply_add(const Wide& wide, const Words& a, const Words& b) {
    Sum sum;
    sum.halves[0] = words::part<0, 2 * kN + 1>(words::part<0, kN>(wide));
    CUZK_UNROLL
    for (size_t i = 0; i < kN; ++i) {
      sum.add_row(a, b[i], i);
      clear_word(sum, i);
    }
    return words::add(sum.template total<kN, kN>(), words::part<kN, kN>(wide));
  }

  // Most products of a point addition are calls to these two, since with all inlined it would
  // outgrow a GPU's instruction cache. They take values, so that a GPU passes them in registers.
  CUZK_HD_CALL static Wide called_product(Words a, Words b) {
    return words::schoolbook_product(a, b);
  }
  CUZK_HD_CALL static Words called_multiply_add(Wide wide, Words a, Words b) {
    return multiply_add(wide, a, b);
  }

  // x c, for a constant c that is given as `Rows` multiples: with w = kN / Rows, row j is the
  // integer c 2^(32 (j w + w + 1)) mod p. Each w words of x are multiplied by their own row, so
  // only w + 1 steps of the reduction remain. x may be any number, and keeps its form. The
  // result is at most slightly above p.
  template <size_t Rows>
  CUZK_HD static Words multiply_by_table(const Words& x, const std::array<Words, Rows>& rows) {
    constexpr size_t kWidth = kN / Rows;
    Sum sum;
    CUZK_UNROLL
    for (size_t i = 0; i < kWidth; ++i) {
      CUZK_UNROLL
      for (size_t j = 0; j < Rows; ++j) sum.add_row(rows[j], x[j * kWidth + i], i, 0, j >= 2);
      clear_word(sum, i, /*carry_out=*/true);
    }
    clear_word(sum, kWidth);
    return sum.template total<kWidth + 1, kN>();
  }

  // Whether a result of multiply_by_table may need reducing. Almost none does, so a branch pays.
  CUZK_HD static bool may_be_unreduced(const Words& value) {
    return value[kN - 1] >= Traits::modulus()[kN - 1];
  }

  // x word / 2^32.
  CUZK_HD static Words multiply_by_word(const Words& x, uint32_t word) {
    Sum sum;
    sum.add_row(x, word, 0);
    clear_word(sum, 0);
    return reduce_once(sum.template total<1, kN>());
  }

  // value / 2^32 plus something in [0, p). The result must fit its words.
  CUZK_HD static Words divide_by_word(const words::Words<kN + 1>& value) {
    Sum sum;
    sum.halves[0] = words::part<0, 2 * kN + 1>(value);
    clear_word(sum, 0);
    return sum.template total<1, kN>();
  }

 private:
  // 2 p - a0 - a1.
  CUZK_HD static Words minus_sum(const Complex& a) {
    constexpr Words kTwoP = words::times(Traits::modulus(), 2);
    return words::subtract(words::subtract(kTwoP, a[0]), a[1]);
  }

  // A point addition with its products inlined overflows a GPU's instruction cache. As calls they
  // are a tenth faster, and compile in a fraction of the time.
  static constexpr bool kCalled = kN > 8;

  using Sum = words::Accumulator<2 * kN>;

  // These take values, so that a GPU passes them in registers.
  CUZK_HD_CALL static Words called_multiply(Words a, Words b) {
    return reduce_once(lazy_multiply(a, b));
  }
  CUZK_HD_CALL static Words called_square(Words a) { return reduce(words::square(a)); }
  CUZK_HD_CALL static Words called_dot(Words a, Words b, Words c, Words d) {
    static_assert(Traits::modulus()[kN - 1] >> 30 == 0, "three rows share each top word");
    Sum sum;
    CUZK_UNROLL
    for (size_t i = 0; i < kN; ++i) {
      sum.add_row(a, b[i], i);
      sum.add_row(c, d[i], i);
      clear_word(sum, i);
    }
    return reduce_once(sum.template total<kN, kN>());
  }

  // Adds the multiple of the modulus that makes word i of the sum zero.
  CUZK_HD static void clear_word(Sum& sum, size_t i, bool carry_out = false) {
    constexpr Words kModulus = Traits::modulus();
    Chain odd;
    const uint32_t word = sum.at(i, i) = odd.add(sum.at(i, i), sum.at(i + 1, i));
    Chain even;
    if constexpr (kModulus[0] == 1 && kModulus[1] == ~0U) {
      // The factor is -word, and its products with these two words need no multiplier.
      const uint32_t factor = negate_unseen(word);
      sum.at(i + 1, i + 1) = odd.add(sum.at(i + 1, i + 1), word);
      sum.at(i + 1, i + 2) = odd.add(sum.at(i + 1, i + 2), factor < ~word ? factor : ~word);
      sum.add_alternate(odd, kModulus, 3, kN, factor, i, carry_out);
      even.add(word, factor);
      sum.at(i, i + 1) = even.add(sum.at(i, i + 1), 0);
      sum.add_alternate(even, kModulus, 2, kN, factor, i);
    } else {
      const uint32_t factor = word * Traits::kMinusInverse;
      sum.add_alternate(odd, kModulus, 1, kN, factor, i, carry_out);
      sum.add_alternate(even, kModulus, 0, kN, factor, i);
    }
  }
};

}  // namespace cuzk
