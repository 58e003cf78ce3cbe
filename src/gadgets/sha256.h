// SHA-256, with the rows of bellperson's gadget, and Filecoin's use of it on field elements.
#pragma once

#include "gadgets/packed_words.h"

namespace cuzk {
namespace sha {

constexpr std::array<uint32_t, 8> kInitialState = {0x6a09e667, 0xbb67ae85, 0x3c6ef372, 0xa54ff53a,
                                                   0x510e527f, 0x9b05688c, 0x1f83d9ab, 0x5be0cd19};
constexpr std::array<uint32_t, 64> kRoundConstants = {
    0x428a2f98, 0x71374491, 0xb5c0fbcf, 0xe9b5dba5, 0x3956c25b, 0x59f111f1, 0x923f82a4, 0xab1c5ed5,
    0xd807aa98, 0x12835b01, 0x243185be, 0x550c7dc3, 0x72be5d74, 0x80deb1fe, 0x9bdc06a7, 0xc19bf174,
    0xe49b69c1, 0xefbe4786, 0x0fc19dc6, 0x240ca1cc, 0x2de92c6f, 0x4a7484aa, 0x5cb0a9dc, 0x76f988da,
    0x983e5152, 0xa831c66d, 0xb00327c8, 0xbf597fc7, 0xc6e00bf3, 0xd5a79147, 0x06ca6351, 0x14292967,
    0x27b70a85, 0x2e1b2138, 0x4d2c6dfc, 0x53380d13, 0x650a7354, 0x766a0abb, 0x81c2c92e, 0x92722c85,
    0xa2bfe8a1, 0xa81a664b, 0xc24b8b70, 0xc76c51a3, 0xd192e819, 0xd6990624, 0xf40e3585, 0x106aa070,
    0x19a4c116, 0x1e376c08, 0x2748774c, 0x34b0bcb5, 0x391c0cb3, 0x4ed8aa4a, 0x5b9cca4f, 0x682e6ff3,
    0x748f82ee, 0x78a5636f, 0x84c87814, 0x8cc70208, 0x90befffa, 0xa4506ceb, 0xbef9a3f7, 0xc67178f2};

template <class W>
using State = std::array<W, 8>;

template <class B, class W>
W xor3(B& b, const W& x, const W& y, const W& z) {
  return xor_words(b, xor_words(b, x, y), z);
}

template <class B, class W>
std::array<W, 64> schedule(B& b, WordAdder<B, W>& adder, std::span<const W> block) {
  std::array<W, 64> w;
  std::ranges::copy(block, w.begin());
  for (size_t i = 16; i < 64; ++i) {
    const W& x = w[i - 15];
    const W& y = w[i - 2];
    const W s0 = xor3(b, rotate_right(x, 7), rotate_right(x, 18), shift_right(x, 3));
    const W s1 = xor3(b, rotate_right(y, 17), rotate_right(y, 19), shift_right(y, 10));
    w[i] = adder.add({&w[i - 16], &s0, &w[i - 7], &s1});
  }
  return w;
}

// The words that a round leaves to be added up. The sums that give e and a are made only when the
// next round needs them, and the last round's sums also include the chaining value.
template <class W>
struct Summands {
  W h, s1, ch, k, w, d, s0, maj;

  std::array<const W*, 7> for_e(const W& more) const { return {&h, &s1, &ch, &k, &w, &d, &more}; }
  std::array<const W*, 8> for_a(const W& more) const {
    return {&h, &s1, &ch, &k, &w, &s0, &maj, &more};
  }
};

template <class B, class W>
State<W> compress(B& b, const State<W>& state, std::span<const W> block) {
  WordAdder<B, W> adder(b);
  const std::array<W, 64> w = schedule(b, adder, block);
  // Entry i + 3 of each is the value of a or e in round i; the three before are b, c, d or f, g, h.
  std::array<W, 67> a = {state[3], state[2], state[1], state[0]};
  std::array<W, 67> e = {state[7], state[6], state[5], state[4]};
  std::array<Summands<W>, 2> rounds;
  for (size_t i = 0; i < 64; ++i) {
    const Summands<W>& last = rounds[(i + 1) % 2];
    Summands<W>& now = rounds[i % 2];
    if (i > 0) e[i + 3] = adder.add({&last.h, &last.s1, &last.ch, &last.k, &last.w, &last.d});
    const W& x = e[i + 3];
    now.s1 = xor3(b, rotate_right(x, 6), rotate_right(x, 11), rotate_right(x, 25));
    now.ch = choose_words(b, x, e[i + 2], e[i + 1]);
    if (i > 0) {
      a[i + 3] = adder.add({&last.h, &last.s1, &last.ch, &last.k, &last.w, &last.s0, &last.maj});
    }
    const W& y = a[i + 3];
    now.s0 = xor3(b, rotate_right(y, 2), rotate_right(y, 13), rotate_right(y, 22));
    now.maj = majority_words(b, y, a[i + 2], a[i + 1]);
    now.h = e[i];
    now.d = a[i];
    now.k = constant_word<W>(kRoundConstants[i]);
    now.w = w[i];
  }
  State<W> next;
  next[0] = adder.add(rounds[1].for_a(state[0]));
  for (size_t i = 1; i < 4; ++i) next[i] = adder.add({&state[i], &a[67 - i]});
  next[4] = adder.add(rounds[1].for_e(state[4]));
  for (size_t i = 1; i < 4; ++i) next[4 + i] = adder.add({&state[4 + i], &e[67 - i]});
  adder.flush();
  return next;
}

// Where bit i of a little-endian number lies within a big-endian word of its bytes.
constexpr size_t bit_in_word(size_t i) { return (i % 32) ^ 24; }

}  // namespace sha

// Splits a number into its 32 little-endian bytes, and returns them as eight message words.
template <class B>
std::array<Word, 8> message_words(B& b, const Num& num) {
  const std::vector<Bit> bits = split_bits(b, num);
  std::array<Word, 8> words;
  for (size_t i = 0; i < bits.size(); ++i) words[i / 32][sha::bit_in_word(i)] = bits[i];
  return words;
}

// Hashes a message, and returns the digest as a little-endian number without its top two bits.
template <class B, class W = WordFor<B>>
Num sha256_to_num(B& b, std::vector<Word> message) {
  const auto length = static_cast<uint32_t>(32 * message.size());
  message.push_back(constant_word(0x80000000));
  while (message.size() % 16 != 14) message.push_back(constant_word(0));
  message.insert(message.end(), {constant_word(0), constant_word(length)});

  const std::vector<W> words(message.begin(), message.end());
  sha::State<W> state;
  std::ranges::transform(sha::kInitialState, state.begin(), constant_word<W>);
  for (size_t first = 0; first < message.size(); first += 16) {
    const auto block = std::span(words).subspan(first, 16);
    state = b.repeated("SHA-256", std::tie(state, block),
                       [&] { return sha::compress(b, state, block); });
  }
  const std::vector<Word> digest(state.begin(), state.end());
  std::array<Bit, kCapacity> bits;
  for (size_t i = 0; i < bits.size(); ++i) bits[i] = digest[i / 32][sha::bit_in_word(i)];
  return pack(b, bits);
}

template <class B>
Num sha256_of_nums(B& b, std::span<const Num> nums) {
  std::vector<Word> message;
  for (const Num& num : nums) {
    const std::array<Word, 8> words = message_words(b, num);
    message.insert(message.end(), words.begin(), words.end());
  }
  return sha256_to_num(b, std::move(message));
}

}  // namespace cuzk
