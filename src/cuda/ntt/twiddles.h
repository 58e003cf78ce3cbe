// The roots of unity that the transforms multiply by.
//
// A step of a transform cuts the vector into blocks of eight equal parts, and multiplies part m by
// t^m, where t depends only on the block's number. Each such twiddle is kept as a table of its
// multiples, which saves a quarter of a product's work (Montgomery::multiply_by_table).
#pragma once

#include "cuda/memory/memory.h"
#include "math/domain.h"
#include "math/montgomery.h"

namespace cuzk::gpu {

constexpr uint32_t kPassBits = 9;

using FrArithmetic = Montgomery<FrTraits>;

CUZK_HD uint32_t low_bits(uint32_t value, uint32_t count) { return value & ((1U << count) - 1); }

template <size_t Rows>
using FactorTable = std::array<Fr::Words, Rows>;

template <size_t Rows>
FactorTable<Rows> table_of(const Fr& constant) {
  const Fr word = Fr::from(uint64_t{1} << 32);
  const Fr row_ratio = word.power(FrTraits::kWords / Rows);
  FactorTable<Rows> table;
  Fr multiple = constant * word;
  for (Fr::Words& row : table) row = (multiple *= row_ratio).to_integer();
  return table;
}

// The twiddles of one block. Those of neighbouring blocks lie between their rows.
struct BlockTwiddles {
  // More rows would save a few more products, but their loads would cost more than that.
  static constexpr int kRows = 4;
  static constexpr int kRowStep = 1 << kPassBits;

  CUZK_HD Fr& row(int part, int number) const {
    return second_part[((part - 1) * kRows + number) * kRowStep];
  }
  CUZK_HD FactorTable<kRows> operator[](int part) const {
#ifdef __CUDA_ARCH__
    // Otherwise the compiler would not read these ahead of a write to shared memory.
    __builtin_assume(__isGlobal(second_part));
#endif
    FactorTable<kRows> table;
    CUZK_UNROLL
    for (int i = 0; i < kRows; ++i) table[i] = Fr{row(part, i)}.montgomery;
    return table;
  }

  Fr* second_part;  // The first part's twiddle is one, so it is usually left out.
};

struct TwiddleView {
  // They cover the blocks of two passes. Block b has t = w^-k, where w is the root of order 2^18,
  // and k is the reverse of b's 15 bits. After the last block comes one with k = 2^15.
  static constexpr uint32_t kBlockBits = 2 * kPassBits - 3;
  static constexpr uint32_t kBlocks = (1U << kBlockBits) + 1;
  static constexpr uint32_t kGroupRows = 7 * BlockTwiddles::kRows;

  // The root of order 2^27 has two tables of powers, for these low bits of an exponent and the
  // rest.
  static constexpr uint32_t kFineBits = 12;
  static constexpr uint32_t kCoarseBits = 3 * kPassBits - kFineBits;

  CUZK_HD BlockTwiddles of_block(uint32_t block) const {
    return {blocks + ((block >> kPassBits) * kGroupRows << kPassBits) + low_bits(block, kPassBits)};
  }

  // The block whose k is 2^15 less this one's. Its t is this one's inverse, over the root of
  // order 8.
  CUZK_HD static uint32_t mirror_of(uint32_t block) {
    const uint32_t reversed = reverse_bits(block, kBlockBits);
    return block == 0 ? kBlocks - 1 : reverse_bits(0 - reversed, kBlockBits);
  }

  // One row of the table of any power of the root of order 2^27.
  CUZK_HD Fr row_of_power(uint32_t exponent, uint32_t row) const {
    return Fr{fine[row << kFineBits | low_bits(exponent, kFineBits)]} *
           Fr{coarse[low_bits(exponent >> kFineBits, kCoarseBits)]};
  }

  Fr* blocks;
  const Fr* fine;
  const Fr* coarse;
};

// They take 30 MiB, and all the streams of a device can share them.
class Twiddles {
 public:
  explicit Twiddles(const Card& card);

  TwiddleView view() const { return {blocks_.data(), fine_.data(), coarse_.data()}; }

 private:
  Array<Fr> blocks_;
  Array<Fr> fine_;
  Array<Fr> coarse_;
};

// Sets out[i] to first * ratio^i or, with `reversed_bits`, to the power whose exponent is i <<
// shift with that many bits reversed. There are at most 2^18.
void fill_powers(const Stream& stream, std::span<Fr> out, const Fr& first, const Fr& ratio,
                 uint32_t reversed_bits = 0, uint32_t shift = 0);

}  // namespace cuzk::gpu
