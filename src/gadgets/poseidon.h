// Poseidon, with the rows of neptune's first circuit.
#pragma once

#include "gadgets/numbers.h"
#include "math/poseidon.h"

namespace cuzk {

// (x + before)^5 + after, in three rows.
template <class B>
typename B::Sum poseidon_sbox(B& b, const Num& x, const Fr& before, const Fr& after) {
  const Fr base = x.value + before;
  const Num square = b.num(base.squared());
  b.enforce([&] { return Row{x + before, x + before, square}; });
  const Num fourth = multiply(b, square, square);
  const Num result = b.num(base * fourth.value + after);
  b.enforce([&] { return Row{x + before, fourth, result - after}; });
  return B::as_sum(result);
}

template <class B>
Num poseidon(B& b, std::span<const Num> inputs, PoseidonTag tag = PoseidonTag::kMerkleTree) {
  using Sum = typename B::Sum;
  const Poseidon& hash = Poseidon::get(inputs.size(), tag);
  const auto body = [&] {
    const auto first = [&](size_t i, const Fr& before, const Fr& after) {
      return poseidon_sbox(b, inputs[i], before, after);
    };
    const auto later = [&](const Sum& x, const Fr& after) {
      return poseidon_sbox(b, b.settle(x), {}, after);
    };
    const auto constant = [](const Fr& value) { return Sum(value); };
    return b.settle(hash.run<Sum>(first, later, constant));
  };
  if constexpr (B::kKnowsValues) {
    if (b.is_skipping()) return b.skip(3 * inputs.size() + 4 * hash.later_sboxes() + 1);
    return b.hash(hash.tag(), inputs, body);
  } else {
    return b.repeated(tag == PoseidonTag::kMerkleTree ? "Poseidon" : "Poseidon for randomness",
                      inputs, body);
  }
}

template <class B>
Num poseidon(B& b, const Num& x, const Num& y, PoseidonTag tag = PoseidonTag::kMerkleTree) {
  return poseidon(b, std::array{x, y}, tag);
}

}  // namespace cuzk
