// Logic on bits. Each gadget must make exactly the rows that bellpepper's makes, so the order in
// which it tests for constants matters.
#pragma once

#include <span>

#include "r1cs/wires.h"

namespace cuzk {

// Makes a variable, and a row that constrains it to 0 or 1.
template <class B>
Bit make_bit(B& b, bool value) {
  const Bit bit = b.bit(value);
  b.enforce([&] { return Row{!bit, bit, {}}; });
  return bit;
}

// Makes variables for the low `count` bits of `value`, least significant first.
template <class B>
std::vector<Bit> make_bits(B& b, uint64_t value, size_t count) {
  std::vector<Bit> bits(count);
  for (size_t i = 0; i < count; ++i) bits[i] = make_bit(b, (value >> i & 1) != 0);
  return bits;
}

// Orders two operands as the official rows do: if only one of them is negated, it comes second.
inline std::pair<Bit, Bit> plain_first(const Bit& x, const Bit& y) {
  return x.negated && !y.negated ? std::pair(y, x) : std::pair(x, y);
}

// The new variable is the XOR of the variables; negations carry over to the result.
template <class B>
Bit xor_bits(B& b, const Bit& x, const Bit& y) {
  if (x.is_constant()) return x.value ? !y : y;
  if (y.is_constant()) return y.value ? !x : x;
  const bool negated = x.negated != y.negated;
  const Bit result = b.bit((x.value != y.value) != negated);
  b.enforce([&] {
    const Bit first = plain_first(x, y).first.unnegated();
    const Bit second = plain_first(x, y).second.unnegated();
    return Row{first + first, second, first + second - result};
  });
  return negated ? !result : result;
}

template <class B>
Bit and_bits(B& b, const Bit& x, const Bit& y) {
  if (x.is_constant()) return x.value ? y : x;
  if (y.is_constant()) return y.value ? x : y;
  const Bit result = b.bit(x.value && y.value);
  b.enforce([&] { return Row{plain_first(x, y).first, plain_first(x, y).second, result}; });
  return result;
}

// Returns x ? y : z. As in the official gadget, a row is still made when the only constant is a
// true x.
template <class B>
Bit choose(B& b, const Bit& x, const Bit& y, const Bit& z) {
  const bool value = x.value ? y.value : z.value;
  if (x.is_constant() && y.is_constant() && z.is_constant()) return Bit::constant(value);
  if (x.is(false)) return z;
  if (y.is(false)) return and_bits(b, !x, z);
  if (z.is(false)) return and_bits(b, x, y);
  if (z.is(true)) return !and_bits(b, x, !y);
  if (y.is(true)) return !and_bits(b, !x, !z);
  const Bit result = b.bit(value);
  b.enforce([&] { return Row{y - z, x, result - z}; });
  return result;
}

template <class B>
Bit majority(B& b, const Bit& x, const Bit& y, const Bit& z) {
  if (x.is(false)) return and_bits(b, y, z);
  if (y.is(false)) return and_bits(b, x, z);
  if (z.is(false)) return and_bits(b, x, y);
  if (z.is(true)) return !and_bits(b, !x, !y);
  if (y.is(true)) return !and_bits(b, !x, !z);
  if (x.is(true)) return !and_bits(b, !y, !z);
  const Bit result = b.bit(y.value == z.value ? y.value : x.value);
  const Bit both = and_bits(b, y, z);
  b.enforce([&] { return Row{both + both - y - z, x, both - result}; });
  return result;
}

// The sum of bits[i] * weight * 2^i.
inline Lc weighted_bits(std::span<const Bit> bits, Fr weight = Fr::one()) {
  Lc sum;
  sum.entries.reserve(bits.size());
  for (const Bit& bit : bits) {
    sum.add(bit, weight);
    weight += weight;
  }
  return sum;
}

}  // namespace cuzk
