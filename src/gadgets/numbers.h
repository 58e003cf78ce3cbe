// Arithmetic on field elements, and conversion to and from bits (least significant first).
#pragma once

#include "gadgets/bits.h"

namespace cuzk {

constexpr size_t kNumBits = 255;
constexpr size_t kCapacity = 254;  // Any number of this many bits is in the field.

template <class B>
std::vector<Num> make_nums(B& b, std::span<const Fr> values) {
  std::vector<Num> nums(values.size());
  for (size_t i = 0; i < nums.size(); ++i) nums[i] = b.num(values[i]);
  return nums;
}

// Makes a private variable and a public one, constrains them to be equal, and returns the private
// one.
template <class B>
Num make_public(B& b, const Fr& value) {
  const Num num = b.num(value);
  const Num copy = b.publish(value);
  b.enforce([&] { return Row{copy, Fr::one(), num}; });
  return num;
}

// Constrains x and y to be equal. Returns false if their values are known and differ.
template <class B>
[[nodiscard]] bool enforce_equal(B& b, const Num& x, const Num& y) {
  b.enforce([&] { return Row{x, Fr::one(), y}; });
  return !b.knows(x) || !b.knows(y) || x.value == y.value;
}

template <class B>
Num add(B& b, const Num& x, const Num& y) {
  return b.settle(B::as_sum(x) + B::as_sum(y));
}

template <class B>
Num multiply(B& b, const Num& x, const Num& y) {
  const Num product = b.num(x.value * y.value);
  b.enforce([&] { return Row{x, y, product}; });
  return product;
}

template <class B>
Num pick(B& b, const Bit& condition, const Num& if_set, const Num& if_clear) {
  const Num result = b.num(condition.value ? if_set.value : if_clear.value);
  b.enforce([&] { return Row{if_clear - if_set, condition, if_clear - result}; });
  return result;
}

// Returns choices[index]. There must be 2^index.size() choices.
template <class B>
Num select(B& b, std::span<const Num> choices, std::span<const Bit> index) {
  return b.repeated("select", std::tie(choices, index), [&] {
    std::vector<Num> left(choices.begin(), choices.end());
    for (size_t bit = index.size(); bit-- > 0;) {
      const size_t half = size_t{1} << bit;
      for (size_t i = 0; i < half; ++i) left[i] = pick(b, index[bit], left[half + i], left[i]);
    }
    return left[0];
  });
}

// The number that the bits spell. There may be at most kCapacity of them.
inline Fr value_of(std::span<const Bit> bits) {
  Fr::Words integer{};
  for (size_t i = 0; i < bits.size(); ++i) {
    integer[i / 32] |= static_cast<uint32_t>(bits[i].value) << (i % 32);
  }
  return Fr::from_integer(integer);
}

template <class B>
Num pack(B& b, std::span<const Bit> bits) {
  const Num num = b.num(value_of(bits));
  b.enforce([&] { return Row{weighted_bits(bits), Fr::one(), num}; });
  return num;
}

template <class B>
void pack_public(B& b, std::span<const Bit> bits) {
  const Num num = b.publish(value_of(bits));
  b.enforce([&] { return Row{weighted_bits(bits), Fr::one(), num}; });
}

// The official circuits tie a number to its bits in two ways.
enum class SplitRow : uint8_t {
  kDifference,  // 0 * 0 = sum - x
  kProduct,     // sum * 1 = x
};

// Makes variables for the bits of x, which must be below 2^count, and a row that ties them to x.
template <class B>
std::vector<Bit> split_bits(B& b, const Num& x, SplitRow row = SplitRow::kDifference,
                            size_t count = kNumBits) {
  const auto body = [&] {
    const Fr::Words integer = x.value.to_integer();
    std::vector<Bit> bits(count);
    for (size_t i = 0; i < count; ++i) {
      bits[i] = make_bit(b, (integer[i / 32] >> (i % 32) & 1) != 0);
    }
    b.enforce([&] {
      if (row == SplitRow::kProduct) return Row{weighted_bits(bits), Fr::one(), x};
      return Row{{}, {}, weighted_bits(bits) - x};
    });
    return bits;
  };
  const bool is_common = row == SplitRow::kDifference && count == kNumBits;
  return is_common ? b.repeated("split", x, body) : body();
}

}  // namespace cuzk
