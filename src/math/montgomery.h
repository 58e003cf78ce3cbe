// Arithmetic modulo a prime in Montgomery form, as a GPU does it. The modulus leaves the top bit
// of its words free. Operands and results are fully reduced, unless it says otherwise.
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
    return words::add(words::part<0, kN>(difference),
                      words::masked(Traits::modulus(), difference[kN]));
  }

  CUZK_HD static Words multiply(const Words& a, const Words& b) {
    return kCalled ? called_multiply(a, b) : inline_multiply(a, b);
  }

  CUZK_HD static Words square(const Words& a) {
    return kCalled ? called_square(a) : reduce(words::square(a));
  }

  // a b + c d, reduced once.
  CUZK_HD static Words dot(const Words& a, const Words& b, const Words& c, const Words& d) {
    if constexpr (kCalled) return called_dot(a, b, c, d);
    return reduce(words::add(words::schoolbook_product(a, b), words::schoolbook_product(c, d)));
  }

  // Divides by R anything below R times the modulus.
  CUZK_HD static Words reduce(const Wide& wide) {
    Sum sum;
    sum.halves[0] = words::part<0, 2 * kN + 1>(words::part<0, kN>(wide));
    CUZK_UNROLL
    for (size_t i = 0; i < kN; ++i) clear_word(sum, i);
    return reduce_once(words::add(sum.template total<kN, kN>(), words::part<kN, kN>(wide)));
  }

  // (a + b i) (c + d i), in three products and two reductions.
  CUZK_HD static std::array<Words, 2> complex_product(const Words& a, const Words& b,
                                                      const Words& c, const Words& d) {
    const Words sum_ab = words::add(a, b);
    const Words sum_cd = words::add(c, d);
    const Wide ac = words::karatsuba_product(a, c);
    const Wide bd = words::karatsuba_product(b, d);
    const Wide both = words::add(ac, bd);
    // A negative difference gets R times the modulus.
    const auto real =
        words::subtract(words::part<0, 2 * kN + 1>(ac), words::part<0, 2 * kN + 1>(bd));
    const Words high =
        words::add(words::part<kN, kN>(real), words::masked(Traits::modulus(), real[2 * kN]));
    const Words re = reduce(words::join(words::part<0, kN>(real), high));
    return {re, reduce(words::subtract(words::karatsuba_product(sum_ab, sum_cd), both))};
  }

 private:
  // A point addition with its products inlined overflows a GPU's instruction cache. As calls they
  // are a tenth faster, and compile in a fraction of the time.
  static constexpr bool kCalled = kN > 8;

  using Sum = words::Accumulator<2 * kN>;

  CUZK_HD static Words inline_multiply(const Words& a, const Words& b) {
    Sum sum;
    CUZK_UNROLL
    for (size_t i = 0; i < kN; ++i) {
      sum.add_row(a, b[i], i);
      clear_word(sum, i);
    }
    return reduce_once(sum.template total<kN, kN>());
  }

  // These take values, so that a GPU passes them in registers.
  CUZK_HD_CALL static Words called_multiply(Words a, Words b) { return inline_multiply(a, b); }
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

  // Of anything below twice the modulus.
  CUZK_HD static Words reduce_once(Words value) {
    const auto less =
        words::subtract(words::part<0, kN + 1>(value), words::part<0, kN + 1>(Traits::modulus()));
    CUZK_UNROLL
    for (size_t i = 0; i < kN; ++i) value[i] = less[kN] != 0 ? value[i] : less[i];
    return value;
  }

  // Adds the multiple of the modulus that makes word i of the sum zero.
  CUZK_HD static void clear_word(Sum& sum, size_t i) {
    constexpr Words kModulus = Traits::modulus();
    Chain odd;
    const uint32_t word = sum.at(i, i) = odd.add(sum.at(i, i), sum.at(i + 1, i));
    Chain even;
    if constexpr (kModulus[0] == 1 && kModulus[1] == ~0U) {
      // The factor is -word, and its products with these two words need no multiplier.
      const uint32_t factor = negate_unseen(word);
      sum.at(i + 1, i + 1) = odd.add(sum.at(i + 1, i + 1), word);
      sum.at(i + 1, i + 2) = odd.add(sum.at(i + 1, i + 2), factor < ~word ? factor : ~word);
      sum.add_alternate(odd, kModulus, 3, kN, factor, i);
      even.add(word, factor);
      sum.at(i, i + 1) = even.add(sum.at(i, i + 1), 0);
      sum.add_alternate(even, kModulus, 2, kN, factor, i);
    } else {
      const uint32_t factor = word * Traits::kMinusInverse;
      sum.add_alternate(odd, kModulus, 1, kN, factor, i);
      sum.add_alternate(even, kModulus, 0, kN, factor, i);
    }
  }
};

}  // namespace cuzk
