#include "math/poseidon.h"

#include <bit>
#include <bitset>
#include <cstring>
#include <utility>

#include "base/error.h"
#include "math/matrix.h"

namespace cuzk {
namespace {

using matrices::identity;
using matrices::inverse;
using matrices::Matrix;
using matrices::times;
using matrices::Vector;

// The self-shrinking Grain LFSR from which the Poseidon paper draws round constants.
class Grain {
 public:
  Grain(size_t width, size_t partial_rounds) {
    // (value, bits): a prime field, the S-box's code, the field's size, the shape, padding.
    const std::array<std::pair<size_t, size_t>, 7> seed = {{{1, 2},
                                                            {1, 4},
                                                            {kFieldBits, 12},
                                                            {width, 12},
                                                            {PoseidonDefinition::kFullRounds, 10},
                                                            {partial_rounds, 10},
                                                            {~size_t{0}, 30}}};
    for (const auto& [value, bits] : seed) {
      for (size_t i = bits; i-- > 0;) push((value >> i & 1) != 0);
    }
    for (int i = 0; i < 160; ++i) step();
  }

  Fr next_scalar() {
    for (;;) {
      Fr::Words integer{};
      for (size_t i = kFieldBits; i-- > 0;) integer[i / 32] |= (next_bit() ? 1U : 0U) << (i % 32);
      if (Fr::is_reduced(integer)) return Fr::from_integer(integer);
    }
  }

 private:
  static constexpr size_t kFieldBits = 255;

  void push(bool bit) { (state_ >>= 1)[79] = bit; }

  bool step() {
    bool bit = false;
    for (const size_t tap : {0, 13, 23, 38, 51, 62}) bit = bit != state_[tap];
    push(bit);
    return bit;
  }

  bool next_bit() {
    while (!step()) step();
    return step();
  }

  std::bitset<80> state_;
};

Fr sbox(const Fr& x, const Fr& after) { return x.squared().squared() * x + after; }

using Limbs = std::array<uint64_t, 4>;
using TwoLimbs = unsigned __int128;

// The sum of the products that belong to one limb of a result, with the carries from below.
struct Column {
  void add(uint64_t x, uint64_t y) {
    high += static_cast<uint64_t>(__builtin_add_overflow(low, TwoLimbs{x} * y, &low));
  }
  // Returns the finished limb, and moves on to the next.
  uint64_t shift() {
    const auto limb = static_cast<uint64_t>(low);
    low = low >> 64 | TwoLimbs{std::exchange(high, 0)} << 64;
    return limb;
  }

  TwoLimbs low = 0;
  uint64_t high = 0;
};

uint64_t limb_of(const Fr& value, size_t index) {
  uint64_t limb = 0;
  std::memcpy(&limb, &value.montgomery[2 * index], sizeof(limb));
  return limb;
}

}  // namespace

// Montgomery's product, a column at a time. Since p < 0.46 * 2^256, it ends below 12 * 0.46 p + p.
Fr sum_of_products(const Fr* a, std::span<const Fr> b) {
  constexpr auto kModulus = std::bit_cast<Limbs>(FrTraits::modulus());
  constexpr uint64_t kMinusInverse = 0xfffffffeffffffff;  // -1 / p, modulo 2^64.
  static_assert(kModulus[0] * kMinusInverse == ~uint64_t{0});
  Limbs multiple{};  // Of p. Adding it clears the four low limbs.
  Limbs result{};
  Column column;
#pragma GCC unroll 7
  for (size_t k = 0; k < 7; ++k) {
    const size_t first = k < 4 ? 0 : k - 3;
    for (size_t pair = 0; pair < b.size(); ++pair) {
#pragma GCC unroll 4
      for (size_t i = first; i <= k - first; ++i)
        column.add(limb_of(a[pair], i), limb_of(b[pair], k - i));
    }
#pragma GCC unroll 4
    for (size_t i = first; i <= k - first; ++i) {
      if (i == k) multiple[k] = static_cast<uint64_t>(column.low) * kMinusInverse;
      column.add(multiple[i], kModulus[k - i]);
    }
    const uint64_t limb = column.shift();
    if (k >= 4) result[k - 4] = limb;
  }
  result[3] = static_cast<uint64_t>(column.low);

  // p / 2^248 is 115.9, so the top bits over 116 are the quotient by p, or one less. What remains
  // is below 2 p and fits four limbs, and adding zero reduces it.
  const uint64_t quotient = static_cast<uint64_t>(column.low >> 56) / 116;
  TwoLimbs carry = 0;
#pragma GCC unroll 4
  for (size_t i = 0; i < 4; ++i) {
    carry += TwoLimbs{quotient} * kModulus[i];
    const bool borrows =
        __builtin_sub_overflow(result[i], static_cast<uint64_t>(carry), &result[i]);
    carry = (carry >> 64) + static_cast<uint64_t>(borrows);
  }
  return Fr{std::bit_cast<Fr::Words>(result)} + Fr{};
}

PoseidonDefinition::PoseidonDefinition(size_t arity)
    : width(arity + 1), partial_rounds(arity == 2 ? 55 : 57), mds(width, Vector(width)) {
  Grain grain(width, partial_rounds);
  round_constants.assign(kFullRounds + partial_rounds, Vector(width));
  for (Vector& round : round_constants) {
    for (Fr& constant : round) constant = grain.next_scalar();
  }
  for (size_t i = 0; i < width; ++i) {
    for (size_t j = 0; j < width; ++j) mds[i][j] = Fr::from(i + width + j).inverse();
  }
}

const Poseidon& Poseidon::get(size_t arity, PoseidonTag tag) {
  const auto for_trees = [](size_t inputs) {
    return Poseidon(inputs, Fr::from((1U << inputs) - 1));
  };
  static const std::array<Poseidon, 4> all = {for_trees(2), for_trees(8), for_trees(11),
                                              Poseidon(2, Fr::from(uint64_t{1} << 40))};
  if (tag == PoseidonTag::kRandomness && arity == 2) return all[3];
  for (const Poseidon& poseidon : all) {
    if (tag == PoseidonTag::kMerkleTree && poseidon.arity() == arity) return poseidon;
  }
  fail(ErrorCode::kInternal, "there is no such Poseidon of arity ", arity);
}

Poseidon::Poseidon(size_t arity, const Fr& tag) : width_(arity + 1), tag_(tag) {
  const PoseidonDefinition definition(arity);
  mds_ = definition.mds;
  partial_.resize(definition.partial_rounds);
  move_constants(definition);
  factor_matrices();
  tag_after_sbox_ = sbox(tag + before_[0], after_full_[0][0]);
}

// Moves each round's constants back through the matrix that precedes them, so that they are added
// just after the previous S-boxes. A partial round has an S-box only on element 0, so the constants
// of the other elements move further back, to just after the last full round of the first half.
void Poseidon::move_constants(const PoseidonDefinition& definition) {
  constexpr size_t kHalf = PoseidonDefinition::kFullRounds / 2;
  const Matrix& constants = definition.round_constants;
  const Matrix back = inverse(mds_);
  const size_t second_half = kHalf + partial_.size();

  before_ = constants[0];
  after_full_.assign(2 * kHalf, Vector(width_));
  for (size_t round = 0; round + 1 < kHalf; ++round) {
    after_full_[round] = times(back, constants[round + 1]);
    after_full_[kHalf + round] = times(back, constants[second_half + round + 1]);
  }
  Vector pending = times(back, constants[second_half]);
  for (size_t round = partial_.size(); round-- > 0;) {
    partial_[round].after = std::exchange(pending[0], Fr{});
    for (size_t i = 0; i < width_; ++i) pending[i] += constants[kHalf + round][i];
    pending = times(back, pending);
  }
  after_full_[kHalf - 1] = pending;
}

// From the last partial round back, writes the round's matrix as S D, where S is sparse and D
// leaves element 0 alone. D commutes with the S-box, so it joins the matrix of the round before.
void Poseidon::factor_matrices() {
  Matrix current = mds_;
  for (size_t round = partial_.size(); round-- > 0;) {
    Matrix dense = identity(width_);
    for (size_t i = 1; i < width_; ++i) {
      for (size_t j = 1; j < width_; ++j) dense[i][j] = current[i][j];
    }
    partial_[round].first_row = times(current[0], inverse(dense));
    for (size_t i = 0; i < width_; ++i) {
      partial_[round].first_column.push_back(current[i][0]);
      current[i] = times(dense[i], mds_);
    }
  }
  before_sparse_ = current;
}

Fr Poseidon::hash(std::span<const Fr> inputs) const {
  require(inputs.size() == arity(), ErrorCode::kInternal, "Poseidon got the wrong input count");
  return run<Fr>(
      [&](size_t i, const Fr& before, const Fr& after) { return sbox(inputs[i] + before, after); },
      sbox, [](const Fr& value) { return value; });
}

}  // namespace cuzk
