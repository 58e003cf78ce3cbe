// Unsigned integers of N 32-bit words, least significant first, as a GPU computes with them.
// A GPU's multiplier is its scarcest unit, so the code saves products at the price of additions.
#pragma once

#include <array>
#include <cstddef>

#include "math/carry.h"

namespace cuzk::words {

template <size_t N>
using Words = std::array<uint32_t, N>;

// Addition and subtraction wrap around modulo 2^(32 N).
template <size_t N>
CUZK_HD Words<N> add(Words<N> a, const Words<N>& b) {
  Chain chain;
  CUZK_UNROLL
  for (size_t i = 0; i < N; ++i) a[i] = chain.add(a[i], b[i]);
  return a;
}

template <size_t N>
CUZK_HD Words<N> subtract(Words<N> a, const Words<N>& b) {
  Chain chain;
  CUZK_UNROLL
  for (size_t i = 0; i < N; ++i) a[i] = chain.subtract(a[i], b[i]);
  return a;
}

// Words [First, First + Count); those past the end are zero.
template <size_t First, size_t Count, size_t N>
CUZK_HD Words<Count> part(const Words<N>& a) {
  Words<Count> result{};
  CUZK_UNROLL
  for (size_t i = 0; i < Count && First + i < N; ++i) result[i] = a[First + i];
  return result;
}

template <size_t N, size_t M>
CUZK_HD Words<N + M> join(const Words<N>& low, const Words<M>& high) {
  Words<N + M> result = part<0, N + M>(low);
  CUZK_UNROLL
  for (size_t i = 0; i < M; ++i) result[N + i] = high[i];
  return result;
}

template <size_t N>
CUZK_HD Words<N> masked(Words<N> a, uint32_t mask) {
  CUZK_UNROLL
  for (size_t i = 0; i < N; ++i) a[i] &= mask;
  return a;
}

// The same number in limbs of `Bits` bits. `Limbs` is an array of 32-bit integers.
template <class Limbs, size_t Bits, size_t N>
CUZK_HD constexpr Limbs to_limbs(const Words<N>& a) {
  Limbs limbs{};
  CUZK_UNROLL
  for (size_t i = 0; i < limbs.size(); ++i) {
    const size_t word = i * Bits / 32;
    const uint64_t above = word + 1 < N ? a[word + 1] : 0;
    limbs[i] = (above << 32 | a[word]) >> (i * Bits % 32) & ((1U << Bits) - 1);
  }
  return limbs;
}

// a times a small constant, for constants that are derived at compile time.
template <size_t N>
constexpr Words<N> times(Words<N> a, uint32_t factor) {
  uint64_t carry = 0;
  for (uint32_t& word : a) {
    carry += uint64_t{word} * factor;
    word = static_cast<uint32_t>(carry);
    carry >>= 32;
  }
  return a;
}

// A sum of products of words. The multiplier adds into an aligned pair of registers, so products
// at even and at odd positions are kept apart until the end. Rows must come in the order of their
// top words. Rows that share a top word must not overflow it together, unless they are added with
// `carry_out`, which costs one more addition.
template <size_t N>
struct Accumulator {
  std::array<Words<N + 1>, 2> halves{};

  CUZK_HD uint32_t& at(size_t parity, size_t position) { return halves[parity % 2][position]; }

  // Adds a[j] b at position `start` + j, for every other j from `first` up to `end`.
  template <size_t M>
  CUZK_HD void add_alternate(Chain& chain, const Words<M>& a, size_t first, size_t end, uint32_t b,
                             size_t start, bool carry_out = false) {
    CUZK_UNROLL
    for (size_t j = first; j < end; j += 2) {
      chain.add_product(at(start + j, start + j), at(start + j, start + j + 1), a[j], b);
    }
    if (first < end && (end - first) % 2 == 0) {
      uint32_t& above = at(start + end, start + end);
      above = chain.add(above, 0);
    } else if (first < end && carry_out) {
      uint32_t& above = at(start + end + 1, start + end + 1);
      above = chain.add(above, 0);
    }
  }

  // Adds a[j] b at position `start` + j, for j from `first` on.
  template <size_t M>
  CUZK_HD void add_row(const Words<M>& a, uint32_t b, size_t start, size_t first = 0,
                       bool carry_out = false) {
    Chain one;
    add_alternate(one, a, first + 1, M, b, start, carry_out);
    Chain other;
    add_alternate(other, a, first, M, b, start, carry_out);
  }

  template <size_t First, size_t Count>
  CUZK_HD Words<Count> total() const {
    return add(part<First, Count>(halves[0]), part<First, Count>(halves[1]));
  }
};

template <size_t N>
CUZK_HD Words<2 * N> schoolbook_product(const Words<N>& a, const Words<N>& b) {
  Accumulator<2 * N> sum;
  CUZK_UNROLL
  for (size_t i = 0; i < N; ++i) sum.add_row(a, b[i], i);
  return join(part<0, 1>(sum.halves[0]), sum.template total<1, 2 * N - 1>());
}

template <size_t N>
CUZK_HD Words<2 * N> square(const Words<N>& a) {
  Accumulator<2 * N> sum;
  CUZK_UNROLL
  for (size_t i = 0; i + 1 < N; ++i) sum.add_row(a, a[i], i, i + 1);
  const Words<2 * N> once = sum.template total<0, 2 * N>();
  Words<2 * N> result{};
  CUZK_UNROLL
  for (size_t i = 1; i < 2 * N; ++i) result[i] = once[i] << 1 | once[i - 1] >> 31;
  Chain chain;
  CUZK_UNROLL
  for (size_t i = 0; i < N; ++i) chain.add_product(result[2 * i], result[2 * i + 1], a[i], a[i]);
  return result;
}

}  // namespace cuzk::words
