// Transforms of up to 2^9 elements within a team's shared memory.
//
// They go in steps of three bits. In a step each thread transforms eight elements, and multiplies
// seven of the results by their twiddles. Both directions decimate in frequency: the inverse starts
// at the highest bits of the position, and the forward transform at the lowest.
//
// Every factor here is a constant, so it is kept as a table of its multiples, which saves a third
// of a product's work (Montgomery::multiply_by_table).
#pragma once

#include "cuda/runtime/launch.h"
#include "math/domain.h"
#include "math/montgomery.h"

namespace cuzk::gpu {

constexpr uint32_t kPassBits = 9;
constexpr uint32_t kTileBits = 10;
constexpr uint32_t kTileThreads = 1U << (kTileBits - 3);

using FrArithmetic = Montgomery<FrTraits>;

// Bits [low, low + count) of an index.
struct Bits {
  uint32_t low = 0;
  uint32_t count = 0;
};

CUZK_HD uint32_t low_bits(uint32_t value, uint32_t count) { return value & ((1U << count) - 1); }

// Half of an element, which is the most that a thread reads with one instruction.
struct alignas(16) HalfElement {
  std::array<uint32_t, 4> words;
};

CUZK_HD Fr::Words joined(const HalfElement low, const HalfElement high) {
  return words::join(low.words, high.words);
}

// The halves of elements lie apart and are shuffled, so that no access has a bank conflict. A place
// is an offset in bytes. Since the shuffle is linear, place(i ^ j) = place(i) ^ place(j).
struct Tile {
  CUZK_HD static uint32_t place(uint32_t i) { return (i ^ (i >> 3 & 7)) * sizeof(HalfElement); }
  CUZK_HD Fr::Words get(uint32_t at) { return joined(half(low, at), half(high, at)); }
  CUZK_HD void set(uint32_t at, const Fr::Words& value) {
    half(low, at) = {words::part<0, 4>(value)};
    half(high, at) = {words::part<4, 4>(value)};
  }

  using Halves = std::array<HalfElement, 1U << kTileBits>;
  CUZK_HD static HalfElement& half(Halves& halves, uint32_t at) {
    return *reinterpret_cast<HalfElement*>(reinterpret_cast<uint8_t*>(halves.data()) + at);
  }

  Halves low;
  Halves high;
};

template <size_t Rows>
using FactorTable = std::array<Fr::Words, Rows>;

template <size_t Rows>
CUZK_HD FactorTable<Rows> table_of(const Fr& constant) {
  const Fr word = Fr::from(uint64_t{1} << 32);
  const Fr row_ratio = word.power(FrTraits::kWords / Rows);
  FactorTable<Rows> table;
  Fr multiple = constant * word;
  for (Fr::Words& row : table) row = (multiple *= row_ratio).to_integer();
  return table;
}

// The twiddles of every step. Neighbouring threads read neighbouring halves.
struct Twiddles {
  // More rows would save a few more products, but their loads would cost more than that.
  static constexpr size_t kRows = 4;
  static constexpr uint32_t kMostRest = kPassBits - 3;
  // One section for each direction and each number of bits that remain after a step.
  static constexpr uint32_t kColumns = 4U << kMostRest;
  static constexpr size_t kElements = size_t{kColumns} * 7 * kRows;

  // A twiddle multiplies result k of a step, where the remaining `rest` bits of its position are j.
  CUZK_HD static uint32_t column(bool is_forward, uint32_t rest, uint32_t j) {
    return (is_forward ? 2U << kMostRest : 0) + (1U << rest) + j;
  }
  CUZK_HD static uint32_t first_half(uint32_t k) { return (k - 1) * 2 * kRows * kColumns; }

  CUZK_HD FactorTable<kRows> get(uint32_t k, uint32_t in_column) const {
    const HalfElement* first = halves + in_column + first_half(k);
    FactorTable<kRows> table;
    CUZK_UNROLL
    for (uint32_t row = 0; row < kRows; ++row) {
      table[row] = joined(first[2 * row * kColumns], first[(2 * row + 1) * kColumns]);
    }
    return table;
  }

  const HalfElement* halves;
};

// The factors of Winograd's transform of eight elements, where w is the root of order 8.
struct EighthRoots {
  static EighthRoots make() {
    const Fr w = root_of_unity(3);
    const Fr half = Fr::from(2).inverse();
    return {table_of<8>(w.squared()), table_of<8>((w + w.power(3)) * half),
            table_of<8>((w - w.power(3)) * half)};
  }

  FactorTable<8> square;
  FactorTable<8> half_sum;         // (w + w^3) / 2
  FactorTable<8> half_difference;  // (w - w^3) / 2
};

// The transform of some bits of a tile's index, in one direction. The host works out all that its
// threads have in common.
struct TilePlan {
  struct Step {
    uint32_t shift;  // The lowest of its three bits.
    // The places of a thread's elements, from that of its first.
    std::array<uint32_t, 8> inputs;
    std::array<uint32_t, 8> outputs;
    // The bits of a position that later steps transform. They choose the column of twiddles.
    Bits rest;
    uint32_t first_column;
  };

  TilePlan(Bits its_bits, bool forward) : bits(its_bits), is_forward(forward) {
    for (uint32_t i = 0; i < bits.count / 3; ++i) {
      Step& step = steps.at(i);
      const uint32_t rest = bits.count - 3 * (i + 1);
      step.shift = bits.low + (is_forward ? 3 * i : rest);
      step.rest = {is_forward ? step.shift + 3 : bits.low, rest};
      step.first_column = Twiddles::column(is_forward, rest, 0);
      // Coefficients are in bit-reversed order, and the inverse's k-th result is the forward's
      // -k-th.
      for (uint32_t k = 0; k < 8; ++k) {
        step.inputs.at(k) = Tile::place((is_forward ? reverse_bits(k, 3) : k) << step.shift);
        step.outputs.at(k) =
            Tile::place((is_forward ? k : reverse_bits((8 - k) % 8, 3)) << step.shift);
      }
    }
  }

  Bits bits;
  bool is_forward;
  std::array<Step, kPassBits / 3> steps{};
};

// Carries out a plan. The elements come reduced, and leave below 2 r.
struct TileTransform {
  EighthRoots roots;
  Twiddles twiddles;

  CUZK_HD void operator()(Tile& tile, const TilePlan& plan) const {
    uint32_t rest = plan.bits.count;
    CUZK_NO_UNROLL
    for (uint32_t i = 0; rest >= 3; rest -= 3, ++i) {
      team_step<kTileThreads>([&](uint32_t thread) { run_step(tile, thread, plan.steps[i]); });
    }
    if (rest == 0) return;
    team_step<kTileThreads>([&](uint32_t thread) { short_step(tile, thread, plan, rest); });
  }

 private:
  using Words = Fr::Words;
  using F = FrArithmetic;

  CUZK_HD void run_step(Tile& tile, uint32_t thread, const TilePlan::Step& step) const {
    const uint32_t first = thread >> step.shift << (step.shift + 3) | low_bits(thread, step.shift);
    const uint32_t home = Tile::place(first);
    std::array<Words, 8> x;
    CUZK_UNROLL
    for (uint32_t k = 0; k < 8; ++k) x[k] = tile.get(home ^ step.inputs[k]);
    x = eight(x);
    tile.set(home, x[0]);
    if (step.rest.count == 0) {
      CUZK_UNROLL
      for (uint32_t k = 1; k < 8; ++k) tile.set(home ^ step.outputs[k], x[k]);
      return;
    }
    const uint32_t column = step.first_column + low_bits(first >> step.rest.low, step.rest.count);
    // One branch for all seven lets the twiddles be fetched while earlier ones are multiplied.
    bool must_reduce = false;
    CUZK_UNROLL
    for (uint32_t k = 1; k < 8; ++k) {
      const Words value = F::multiply_by_table(x[k], twiddles.get(k, column));
      must_reduce |= F::may_be_unreduced(value);
      tile.set(home ^ step.outputs[k], value);
    }
    CUZK_NO_UNROLL
    for (uint32_t k = 1; must_reduce && k < 8; ++k) {
      tile.set(home ^ step.outputs[k], F::reduce_once(tile.get(home ^ step.outputs[k])));
    }
  }

  // The forward transform in natural order, in four products. Only the first result is reduced.
  CUZK_HD std::array<Words, 8> eight(const std::array<Words, 8>& x) const {
    const Words a0 = F::add(x[0], x[4]);
    const Words b0 = F::subtract(x[0], x[4]);
    const Words a2 = F::add(x[2], x[6]);
    Words b2 = F::multiply_by_table(F::lazy_subtract(x[2], x[6]), roots.square);
    const Words a1 = F::add(x[1], x[5]);
    const Words b1 = F::subtract(x[1], x[5]);
    const Words a3 = F::add(x[3], x[7]);
    const Words b3 = F::subtract(x[3], x[7]);

    const Words c0 = F::add(a0, a2);
    const Words d0 = F::subtract(a0, a2);
    const Words c1 = F::add(a1, a3);
    Words d1 = F::multiply_by_table(F::lazy_subtract(a1, a3), roots.square);

    Words p = F::multiply_by_table(F::lazy_add(b1, b3), roots.half_sum);
    Words q = F::multiply_by_table(F::lazy_subtract(b1, b3), roots.half_difference);
    if (F::may_be_unreduced(b2) || F::may_be_unreduced(d1) || F::may_be_unreduced(p) ||
        F::may_be_unreduced(q)) [[unlikely]] {
      b2 = F::reduce_once(b2);
      d1 = F::reduce_once(d1);
      p = F::reduce_once(p);
      q = F::reduce_once(q);
    }
    const Words e0 = F::add(b0, b2);
    const Words f0 = F::subtract(b0, b2);
    const Words e1 = F::add(p, q);
    const Words f1 = F::subtract(p, q);
    return {F::add(c0, c1),           F::lazy_add(e0, e1),      F::lazy_add(d0, d1),
            F::lazy_add(f0, f1),      F::lazy_subtract(c0, c1), F::lazy_subtract(e0, e1),
            F::lazy_subtract(d0, d1), F::lazy_subtract(f0, f1)};
  }

  // The last one or two bits. Each thread does four transforms of two elements, or two of four.
  CUZK_HD void short_step(Tile& tile, uint32_t thread, const TilePlan& plan, uint32_t count) const {
    const bool is_forward = plan.is_forward;
    const uint32_t shift = plan.bits.low + (is_forward ? plan.bits.count - count : 0);
    CUZK_NO_UNROLL
    for (uint32_t i = thread; i < 1U << (kTileBits - count); i += kTileThreads) {
      const uint32_t first = i >> shift << (shift + count) | low_bits(i, shift);
      const auto at = [&](uint32_t digit) { return Tile::place(first | digit << shift); };
      const Words x0 = tile.get(at(0));
      const Words opposite = tile.get(at(count == 1 || is_forward ? 1 : 2));
      const Words a0 = F::add(x0, opposite);
      const Words b0 = F::subtract(x0, opposite);
      if (count == 1) {
        tile.set(at(0), a0);
        tile.set(at(1), b0);
        continue;
      }
      const Words x1 = tile.get(at(is_forward ? 2 : 1));
      const Words x3 = tile.get(at(3));
      const Words a1 = F::add(x1, x3);
      const Words b1 = F::reduce_once(F::multiply_by_table(F::lazy_subtract(x1, x3), roots.square));
      tile.set(at(0), F::lazy_add(a0, a1));
      tile.set(at(is_forward ? 2 : 1), F::lazy_subtract(a0, a1));
      tile.set(at(is_forward ? 1 : 3), F::lazy_add(b0, b1));
      tile.set(at(is_forward ? 3 : 2), F::lazy_subtract(b0, b1));
    }
  }
};

}  // namespace cuzk::gpu
