// The gadgets of words.h for the Assigner, 32 bits at a time. They write the same variables.
#pragma once

#include "gadgets/words.h"
#include "r1cs/assigner.h"

namespace cuzk {

// A Word without the numbers of its variables, which the Assigner never needs.
struct PackedWord {
  PackedWord() = default;
  PackedWord(uint32_t its_value, uint32_t its_variables, uint32_t its_stored)
      : value(its_value), variables(its_variables), stored(its_stored) {}

  explicit PackedWord(const Word& word) {
    for (size_t i = 0; i < 32; ++i) {
      const Bit& bit = word[i];
      value |= static_cast<uint32_t>(bit.value) << i;
      variables |= static_cast<uint32_t>(!bit.is_constant()) << i;
      stored |= static_cast<uint32_t>(!bit.is_constant() && bit.value != bit.negated) << i;
    }
  }

  explicit operator Word() const {
    Word word = constant_word(value);
    for (size_t i = 0; i < 32; ++i) {
      if ((variables >> i & 1) != 0) word[i] = {1, ((value ^ stored) >> i & 1) != 0, word[i].value};
    }
    return word;
  }

  static PackedWord of_new_variables(uint32_t value) { return {value, ~0U, value}; }

  uint32_t value = 0;
  uint32_t variables = 0;  // The bits that are not constants.
  uint32_t stored = 0;     // What those variables hold, before any negation.
};

template <>
inline PackedWord constant_word(uint32_t value) {
  return {value, 0, 0};
}

inline PackedWord rotate_right(const PackedWord& x, int by) {
  return {std::rotr(x.value, by), std::rotr(x.variables, by), std::rotr(x.stored, by)};
}

inline PackedWord shift_right(const PackedWord& x, int by) {
  return {x.value >> by, x.variables >> by, x.stored >> by};
}

inline PackedWord xor_words(Assigner& b, const PackedWord& x, const PackedWord& y) {
  const PackedWord result(x.value ^ y.value, x.variables | y.variables, x.stored ^ y.stored);
  // XOR makes a variable at each bit where both operands are variables. Each run of such bits is
  // written in one call.
  for (uint64_t left = x.variables & y.variables; left != 0;) {
    const int first = std::countr_zero(left);
    const int count = std::countr_one(left >> first);
    b.bits(result.stored >> first, count);
    left &= ~uint64_t{0} << (first + count);
  }
  return result;
}

// `choose_words` and `majority_words` fall back on the bit-by-bit gadgets if any bit is a constant,
// which happens only in the first rounds of a hash.
inline PackedWord choose_words(Assigner& b, const PackedWord& x, const PackedWord& y,
                               const PackedWord& z) {
  if ((x.variables & y.variables & z.variables) != ~0U) {
    return PackedWord(choose_words(b, Word(x), Word(y), Word(z)));
  }
  const uint32_t value = (x.value & y.value) | (~x.value & z.value);
  b.bits(value, 32);
  return PackedWord::of_new_variables(value);
}

inline PackedWord majority_words(Assigner& b, const PackedWord& x, const PackedWord& y,
                                 const PackedWord& z) {
  if ((x.variables & y.variables & z.variables) != ~0U) {
    return PackedWord(majority_words(b, Word(x), Word(y), Word(z)));
  }
  const auto to_even_bits = [](uint64_t bits) {
    bits = (bits | bits << 16) & 0x0000ffff0000ffff;
    bits = (bits | bits << 8) & 0x00ff00ff00ff00ff;
    bits = (bits | bits << 4) & 0x0f0f0f0f0f0f0f0f;
    bits = (bits | bits << 2) & 0x3333333333333333;
    return (bits | bits << 1) & 0x5555555555555555;
  };
  const uint32_t both = y.value & z.value;
  const uint32_t value = both | (x.value & (y.value ^ z.value));
  b.bits(to_even_bits(value) | to_even_bits(both) << 1, 64);
  return PackedWord::of_new_variables(value);
}

template <>
class WordAdder<Assigner, PackedWord> {
 public:
  explicit WordAdder(Assigner& builder) : b_(builder) {}

  PackedWord add(std::span<const PackedWord* const> operands) {
    uint64_t total = 0;
    uint32_t variables = 0;
    for (const PackedWord* operand : operands) {
      total += operand->value;
      variables |= operand->variables;
    }
    if (variables == 0) return constant_word<PackedWord>(static_cast<uint32_t>(total));
    b_.bits(total, sum_width(operands.size()));
    return PackedWord::of_new_variables(static_cast<uint32_t>(total));
  }
  PackedWord add(std::initializer_list<const PackedWord*> operands) {
    return add(std::span(operands));
  }
  void flush() {}

 private:
  Assigner& b_;
};

// The fastest kind of word that a builder can use.
template <class B>
using WordFor = std::conditional_t<B::kKnowsValues, PackedWord, Word>;

}  // namespace cuzk
