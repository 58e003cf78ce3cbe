// 32-bit words of bits, with the rows of bellperson's UInt32 and MultiEq.
#pragma once

#include <algorithm>
#include <bit>

#include "gadgets/numbers.h"

namespace cuzk {

using Word = std::array<Bit, 32>;  // Least significant first.

template <class W = Word>
W constant_word(uint32_t value) {
  W word;
  for (size_t i = 0; i < 32; ++i) word[i] = Bit::constant((value >> i & 1) != 0);
  return word;
}

inline Word rotate_right(const Word& word, int by) {
  Word result;
  std::rotate_copy(word.begin(), word.begin() + by, word.end(), result.begin());
  return result;
}

inline Word shift_right(const Word& word, int by) {
  Word result;
  std::copy(word.begin() + by, word.end(), result.begin());
  return result;
}

// The word whose bit i is gate(bit i of each operand), made from bit 0 up.
template <class Gate, class... Words>
Word bitwise(const Gate& gate, const Words&... operands) {
  Word result;
  for (size_t i = 0; i < 32; ++i) result[i] = gate(operands[i]...);
  return result;
}

template <class B>
Word xor_words(B& b, const Word& x, const Word& y) {
  return bitwise([&](auto&... bits) { return xor_bits(b, bits...); }, x, y);
}

template <class B>
Word choose_words(B& b, const Word& x, const Word& y, const Word& z) {
  return bitwise([&](auto&... bits) { return choose(b, bits...); }, x, y, z);
}

template <class B>
Word majority_words(B& b, const Word& x, const Word& y, const Word& z) {
  return bitwise([&](auto&... bits) { return majority(b, bits...); }, x, y, z);
}

// The number of bit variables that a sum makes: 32, and the most carries that this many operands
// can produce.
constexpr uint32_t sum_width(size_t operands) {
  return std::bit_width(operands * uint64_t{0xffffffff});
}

// Adds words modulo 2^32. The equations of several sums share a row, each at its own bit offset.
template <class B, class W = Word>
class WordAdder {
 public:
  explicit WordAdder(B& builder) : b_(builder) {}

  Word add(std::span<const Word* const> operands) {
    uint64_t total = 0;
    uint32_t variables = 0;
    for (const Word* operand : operands) {
      for (size_t i = 0; i < 32; ++i) {
        total += static_cast<uint64_t>((*operand)[i].value) << i;
        variables |= (*operand)[i].variable;
      }
    }
    if (variables == 0) return constant_word(static_cast<uint32_t>(total));

    const size_t width = sum_width(operands.size());
    std::array<Bit, 64> sum;
    for (size_t i = 0; i < width; ++i) sum[i] = make_bit(b_, (total >> i & 1) != 0);
    if constexpr (!B::kKnowsValues) add_equation(operands, std::span(sum).first(width));
    Word result;
    std::copy_n(sum.begin(), 32, result.begin());
    return result;
  }
  Word add(std::initializer_list<const Word*> operands) { return add(std::span(operands)); }

  // Makes the shared row of the sums added since the last flush. It must be called after the last
  // sum.
  void flush() {
    if (bits_used_ == 0) return;
    b_.enforce([&] { return Row{operands_, Fr::one(), results_}; });
    operands_ = results_ = {};
    bits_used_ = 0;
  }

 private:
  void add_equation(std::span<const Word* const> operands, std::span<const Bit> sum) {
    if (bits_used_ + sum.size() >= kCapacity) flush();
    const Fr weight = Fr::from(2).power(bits_used_);
    for (const Word* operand : operands) operands_.append(weighted_bits(*operand, weight));
    results_.append(weighted_bits(sum, weight));
    bits_used_ += sum.size();
  }

  B& b_;
  Lc operands_;
  Lc results_;
  uint32_t bits_used_ = 0;
};

}  // namespace cuzk
