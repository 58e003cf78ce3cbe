#include "cuda/residues/tables.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "base/error.h"
#include "math/endomorphism.h"

namespace cuzk::gpu {
namespace {

constexpr size_t kEach = ResidueBases::kEach;
constexpr size_t kRows = 4 * kEach;
constexpr uint64_t kWord = uint64_t{1} << 32;

// An integer modulo at most 2^32.
struct Residue {
  Residue(uint64_t integer, uint64_t its_modulus)
      : value(integer % its_modulus), modulus(its_modulus) {}

  Residue operator*(uint64_t other) const { return {value * (other % modulus), modulus}; }
  Residue operator*(const Residue& other) const { return *this * other.value; }
  Residue operator-() const { return {modulus - value, modulus}; }
  // Euclid's algorithm, since the moduli need not be prime.
  Residue inverse() const {
    int64_t factor = 1;
    int64_t next_factor = 0;
    for (auto a = static_cast<int64_t>(value), b = static_cast<int64_t>(modulus); b != 0;) {
      factor = std::exchange(next_factor, factor - a / b * next_factor);
      a = std::exchange(b, a % b);
    }
    return {static_cast<uint64_t>(factor + static_cast<int64_t>(modulus)), modulus};
  }

  uint64_t value;
  uint64_t modulus;
};

Residue residue_of(std::span<const uint32_t> integer, uint32_t modulus) {
  uint64_t rest = 0;
  for (size_t i = integer.size(); i-- > 0;) rest = (rest << 32 | integer[i]) % modulus;
  return {rest, modulus};
}

// The product of one base's moduli, which start at `first`, without the one at `left_out`.
template <class Number, class Lift>
Number product_of(const ResidueBases& bases, size_t first, size_t left_out, const Lift& lift) {
  Number product = lift(1);
  for (size_t i = first; i < first + kEach; ++i) {
    if (i != left_out) product = product * lift(bases.moduli[i]);
  }
  return product;
}
Residue product_modulo(const ResidueBases& bases, size_t first, uint32_t modulus,
                       size_t left_out = SIZE_MAX) {
  return product_of<Residue>(bases, first, left_out,
                             [&](uint64_t x) { return Residue(x, modulus); });
}
Fp product_in_fp(const ResidueBases& bases, size_t first, size_t left_out = SIZE_MAX) {
  return product_of<Fp>(bases, first, left_out, Fp::from);
}

// M's moduli are the first coprime ones below 2^32. N's lie about 2^16 below it, where nearly every
// residue is low + high 2^32 for two numbers of 16 bits. From this gap on, every entry of to_n is.
ResidueBases make_bases() {
  ResidueBases bases{};
  size_t found = 0;
  for (const auto& [first_gap, step] : {std::pair{1, 2}, {65521, -2}}) {
    const size_t end = found + kEach;
    for (int gap = first_gap; found < end; gap += step) {
      const auto modulus = static_cast<uint32_t>(-gap);
      const auto is_coprime = [&](uint32_t other) { return std::gcd(modulus, other) == 1; };
      if (std::all_of(bases.moduli.begin(), bases.moduli.begin() + found, is_coprime)) {
        bases.moduli.at(found++) = modulus;
      }
    }
  }
  // M's scale makes the overshoot of the move from N a multiple of 2^32. N's makes the division by
  // M part of the reduction of a product of words.
  for (size_t i = 0; i < 2 * kEach; ++i) {
    const Residue scale = product_modulo(bases, i < kEach ? kEach : 0, bases.moduli[i]).inverse();
    bases.scales[i] = ((i < kEach ? -scale : scale) * kWord).value;
  }
  bases.m = product_in_fp(bases, 0);
  return bases;
}

// By the Chinese remainder theorem, byte b of word i stands for the fraction numerator / modulus of
// its base's product.
struct Fraction {
  size_t word;
  uint64_t numerator;
};
using Fractions = std::array<Fraction, kRows>;

// factor(i) takes word i to the residue of the number that is to be moved.
template <class Factor>
Fractions fractions_of(const ResidueBases& bases, size_t first, const Factor& factor) {
  Fractions fractions{};
  for (size_t row = 0; row < kRows; ++row) {
    const size_t i = first + row / 4;
    const Residue share = product_modulo(bases, first, bases.moduli[i], i).inverse() * factor(i);
    fractions[row] = {i, (share * (1U << 8 * (row % 4))).value};
  }
  return fractions;
}

// Sets the 16 bits that lane t of each quad gets from one tile for one row of the matrix.
template <size_t N>
void set_pair(LaneTable<N>& matrix, size_t row, size_t tile, uint32_t t, uint32_t pair) {
  for (const uint32_t byte : {0, 1}) {
    matrix.at(4 * (2 * t + byte) + row / 12, place_in_matrix(N / 3, tile, row / 4 % 3)) |=
        (pair >> 8 * byte & 0xff) << 8 * (row % 4);
  }
}

// Sets word i of twelve in one row. Its two halves are in neighbouring tiles.
template <size_t N>
void set_word(LaneTable<N>& matrix, size_t row, size_t first_tile, size_t i, uint32_t word) {
  set_pair(matrix, row, first_tile + 2 * (i % 3), i / 3, word & 0xffff);
  set_pair(matrix, row, first_tile + 2 * (i % 3) + 1, i / 3, word >> 16);
}

// Gives each lane its three of twelve words, from word `first` of its own on.
template <size_t N>
void spread(LaneTable<N>& table, size_t first, std::span<const uint32_t> twelve) {
  for (uint32_t lane = 0; lane < kLanes; ++lane) {
    for (size_t k = 0; k < 3; ++k) table.at(lane, first + k) = twelve[3 * (lane % 4) + k];
  }
}

LaneResidues spread(const std::array<uint32_t, 2 * kEach>& words) {
  LaneResidues table{};
  spread(table, 0, std::span(words).first(kEach));
  spread(table, 3, std::span(words).last(kEach));
  return table;
}

// Makes the matrix that moves a number to the other base. entry(j, share) is the word for modulus
// j, where `share` is what the row's byte stands for, modulo that.
template <class Entry>
ByteMatrix<7> move_matrix(const ResidueBases& bases, const Fractions& from, const Entry& entry) {
  const size_t source = from[0].word;
  ByteMatrix<7> matrix{};
  for (size_t row = 0; row < kRows; ++row) {
    const auto [word, numerator] = from[row];
    for (size_t i = 0; i < kEach; ++i) {
      const size_t j = kEach - source + i;
      const Residue share = product_modulo(bases, source, bases.moduli[j], word) * numerator;
      set_word(matrix, row, 0, i, entry(j, share));
    }
    const uint64_t rounded = ((numerator << 17) / bases.moduli[word] + 1) / 2;
    require(rounded <= 0xffff, ErrorCode::kInternal, "a fraction rounds to one");
    for (uint32_t t = 0; t < 4; ++t) set_pair(matrix, row, 6, t, rounded);
  }
  return matrix;
}

// Writes the residue as low + high 2^32, and returns both numbers of 16 bits in one word.
uint32_t as_halves(const Residue& residue) {
  const uint64_t gap = kWord - residue.modulus;
  const uint64_t high = std::min<uint64_t>(residue.value / gap, 0xffff);
  const uint64_t low = residue.value - high * gap;
  require(low <= 0xffff, ErrorCode::kInternal, "a residue has no halves of 16 bits");
  return low | high << 16;
}

IntegerTable integer_table(const ResidueBases& bases, const Fractions& from_n, const Fp& factor) {
  IntegerTable table{};
  for (size_t row = 0; row < kRows; ++row) {
    const auto [word, numerator] = from_n[row];
    const Fp share = product_in_fp(bases, kEach, word) * Fp::from(numerator) * factor;
    const Fp::Words integer = share.to_integer();
    for (size_t i = 0; i < kEach; ++i) set_word(table.matrix, row, 0, i, integer[i]);
  }
  spread(table.overshoot, 0, (-product_in_fp(bases, kEach) * factor).to_integer());
  return table;
}

ByteMatrix<12> from_integer_matrix(const ResidueBases& bases) {
  ByteMatrix<12> matrix{};
  for (size_t row = 0; row < kRows; ++row) {
    const size_t t = row / 12;
    const size_t k = row / 4 % 3;
    Fp::Words integer{};
    integer[4 * k + t] = 1U << 8 * (row % 4);
    const auto residues = bases.residues_of(integer);
    for (size_t i = 0; i < 2 * kEach; ++i)
      set_word(matrix, row, i / kEach * 6, i % kEach, residues[i]);
  }
  return matrix;
}

LaneResidues constant_of(const ResidueBases& bases, const Fp& value) {
  const Fp::Words above = (value * bases.m).to_integer();
  const Fp::Words below = (-value * bases.m).to_integer();
  const bool is_negative = is_less(below, above);
  return spread(bases.residues_of(is_negative ? below : above, is_negative));
}

WordModulus word_modulus(uint32_t modulus) {
  return {modulus, 0 - modulus, static_cast<uint32_t>((-Residue(modulus, kWord).inverse()).value)};
}

StoredResidues stored_form(const ResidueBases& bases) {
  StoredResidues form{};
  for (size_t i = 0; i < kEach; ++i) {
    const size_t j = kEach + StoredResidues::modulus_of(i);
    const Residue scale(bases.scales[j], bases.moduli[j]);
    form.moduli.at(i) = word_modulus(bases.moduli[j]);
    Residue weight = scale;
    for (uint32_t& word : form.word_weights.at(i)) word = (weight = weight * kWord).value;
    form.to_share.at(i) =
        ((product_modulo(bases, kEach, bases.moduli[j], j) * scale).inverse() * kWord).value;
    form.share_weights.at(i) = (product_in_fp(bases, kEach, j) * Fp::from(kWord)).to_integer();
  }
  form.share_weights.back() = (-product_in_fp(bases, kEach) * Fp::from(kWord)).to_integer();
  return form;
}

ResidueTables make_tables() {
  const ResidueBases& bases = ResidueBases::get();
  const auto scale = [&](size_t i) { return Residue(bases.scales[i], bases.moduli[i]); };
  // What a quotient of 1 adds to a product's word: p, under the scales of both factors.
  const auto scaled_p = [&](size_t i) {
    return residue_of(FpTraits::modulus(), bases.moduli[i]) * scale(i) * scale(i);
  };
  const Fractions from_m =
      fractions_of(bases, 0, [&](size_t i) { return -scaled_p(i).inverse() * kWord; });
  const Fractions from_n = fractions_of(bases, kEach, [&](size_t i) { return scale(i).inverse(); });
  const Fp rho = Fp::from_integer(FpTraits::r()) * bases.m.inverse();
  const Fp over_rho = rho.inverse();

  ResidueTables tables{
      .to_n = move_matrix(
          bases, from_m,
          [&](size_t j, const Residue& share) { return as_halves(share * scaled_p(j)); }),
      .to_m = move_matrix(bases, from_n,
                          [&](size_t j, const Residue& share) { return (share * scale(j)).value; }),
      .from_integer = from_integer_matrix(bases),
      .to_integer = {integer_table(bases, from_n, rho * Fp::from(kWord)),
                     integer_table(bases, from_n, -rho.squared() * Fp::from(kWord))},
      .moduli = spread(bases.moduli),
      .stored = stored_form(bases)};
  std::array<uint32_t, 2 * kEach> gaps{};
  std::array<uint32_t, 2 * kEach> inverses{};
  std::array<uint32_t, kEach> overshoot{};
  for (size_t i = 0; i < 2 * kEach; ++i) {
    gaps[i] = word_modulus(bases.moduli[i]).gap;
    inverses[i] = word_modulus(bases.moduli[i]).minus_inverse;
    if (i >= kEach)
      overshoot[i - kEach] = (-scaled_p(i) * product_modulo(bases, 0, bases.moduli[i])).value;
  }
  tables.gaps = spread(gaps);
  tables.minus_inverses = spread(inverses);
  spread(tables.overshoot, 0, overshoot);
  tables.one_half.chunks[0].fill({{0x8000, 0, 0x8000, 0}});
  for (uint32_t lane = 0; lane < kLanes; ++lane) {
    for (size_t i = 0; i < 12; i += 2)
      tables.gap_sums.at(lane, i) = tables.gaps.at(lane, 3 + i / 4);
  }
  const std::array constants = {
      Fp::one(), -Fp::from(2),       over_rho,           other_beta() * over_rho,
      -over_rho, -beta() * over_rho, -over_rho.squared()};
  std::ranges::transform(constants, tables.constants.begin(),
                         [&](const Fp& value) { return constant_of(bases, value); });
  return tables;
}

}  // namespace

const ResidueBases& ResidueBases::get() {
  static const ResidueBases kBases = make_bases();
  return kBases;
}

std::array<uint32_t, 2 * kEach> ResidueBases::residues_of(std::span<const uint32_t> integer,
                                                          bool is_negative) const {
  std::array<uint32_t, 2 * kEach> residues{};
  for (size_t i = 0; i < residues.size(); ++i) {
    const Residue residue = residue_of(integer, moduli[i]) * scales[i];
    residues[i] = (is_negative ? -residue : residue).value;
  }
  return residues;
}

const ResidueTables& ResidueTables::get() {
  static const ResidueTables kTables = make_tables();
  return kTables;
}

}  // namespace cuzk::gpu
