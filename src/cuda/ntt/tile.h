// Transforms of up to 2^9 elements within a team's shared memory.
//
// They go in steps of three bits. In a step of the inverse transform, each thread multiplies eight
// elements by their block's twiddles and then transforms them, starting at the highest bits of the
// position. The forward transform undoes those steps in the opposite order.
#pragma once

#include "cuda/ntt/twiddles.h"
#include "cuda/runtime/launch.h"

namespace cuzk::gpu {

constexpr uint32_t kTileBits = 10;
constexpr uint32_t kTileThreads = 1U << (kTileBits - 3);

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
  CUZK_HD Fr::Words get(uint32_t at) { return joined(half(0, at), half(1, at)); }
  CUZK_HD void set(uint32_t at, const Fr::Words& value) {
    half(0, at) = {words::part<0, 4>(value)};
    half(1, at) = {words::part<4, 4>(value)};
  }
  CUZK_HD HalfElement& half(uint32_t which, uint32_t at) {
    return *reinterpret_cast<HalfElement*>(reinterpret_cast<uint8_t*>(&halves[which]) + at);
  }

  std::array<std::array<HalfElement, 1U << kTileBits>, 2> halves;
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

// One step of a transform. The host works out all that its threads have in common.
struct TileStep {
  enum class Twiddled : uint8_t {
    kNot,  // The vector is one block.
    kByBlock,
    kByOwn,  // The team has made twiddles of its own, the first part's too.
  };

  TileStep() = default;
  TileStep(uint32_t its_shift, uint32_t its_bits, bool is_forward, Twiddled how)
      : shift(its_shift), bits(its_bits), twiddled(how) {
    // The mirrored block's twiddles are off by the powers of the root of order 8, and turning the
    // inputs by one place makes up for that.
    const uint32_t turn = how == Twiddled::kByBlock ? 1 : 0;
    // Coefficients are in bit-reversed order, and the inverse's k-th result is the forward's -k-th.
    for (uint32_t k = 0; k < 8; ++k) {
      inputs.at(k) = Tile::place((is_forward ? reverse_bits(k - turn, 3) : k) << shift);
      outputs.at(k) = Tile::place((is_forward ? k : reverse_bits(8 - k, 3)) << shift);
    }
  }

  uint32_t shift = 0;  // The lowest of its bits, in the tile's index.
  uint32_t bits = 0;   // Only a transform's highest step can have fewer than three.
  Twiddled twiddled = Twiddled::kNot;
  // The places of a thread's elements, from that of its first.
  std::array<uint32_t, 8> inputs{};
  std::array<uint32_t, 8> outputs{};
};

// Carries out steps. Elements are below 2 r. Those that are not multiplied by a twiddle before they
// are transformed must come reduced, and those that are multiplied afterwards leave reduced.
struct TileTransform {
  EighthRoots roots;
  TwiddleView twiddles;

  // `above` is the part of the block's number that lies above the tile's bits.
  CUZK_HD void operator()(Tile& tile, uint32_t thread, const TileStep& step, bool is_forward,
                          uint32_t above, BlockTwiddles own) const {
    if (step.bits < 3) return short_step(tile, thread, step, is_forward);
    const uint32_t upper = thread >> step.shift;
    const uint32_t home = Tile::place(upper << (step.shift + 3) | low_bits(thread, step.shift));
    const uint32_t block = above << (kTileBits - 3 - step.shift) | upper;
    const bool is_own = step.twiddled == TileStep::Twiddled::kByOwn;
    const bool is_twiddled = step.twiddled != TileStep::Twiddled::kNot;
    const BlockTwiddles factors =
        is_own ? own : twiddles.of_block(is_forward ? TwiddleView::mirror_of(block) : block);
    if (is_twiddled && !is_forward) twiddle(tile, home, step.inputs, factors, is_own);
    std::array<Words, 8> x;
    CUZK_UNROLL
    for (uint32_t k = 0; k < 8; ++k) x[k] = tile.get(home ^ step.inputs[k]);
    x = eight(x);
    CUZK_UNROLL
    for (uint32_t k = 0; k < 8; ++k) tile.set(home ^ step.outputs[k], x[k]);
    if (is_twiddled && is_forward) twiddle(tile, home, step.outputs, factors, is_own);
  }

 private:
  using Words = Fr::Words;
  using F = FrArithmetic;

  CUZK_HD static void twiddle(Tile& tile, uint32_t home, const std::array<uint32_t, 8>& places,
                              BlockTwiddles factors, bool has_first) {
    Words first = tile.get(home);
    if (has_first) first = F::multiply_by_table(first, factors[0]);
    tile.set(home, F::reduce_once(first));
    // One branch for all seven lets the twiddles be fetched while earlier ones are multiplied.
    bool must_reduce = false;
    CUZK_UNROLL
    for (int part = 1; part < 8; ++part) {
      const Words value = F::multiply_by_table(tile.get(home ^ places[part]), factors[part]);
      must_reduce |= F::may_be_unreduced(value);
      tile.set(home ^ places[part], value);
    }
    CUZK_NO_UNROLL
    for (uint32_t k = 1; must_reduce && k < 8; ++k) {
      tile.set(home ^ places[k], F::reduce_once(tile.get(home ^ places[k])));
    }
  }

  // The forward transform in natural order, in four products.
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
    return {F::lazy_add(c0, c1),      F::lazy_add(e0, e1),      F::lazy_add(d0, d1),
            F::lazy_add(f0, f1),      F::lazy_subtract(c0, c1), F::lazy_subtract(e0, e1),
            F::lazy_subtract(d0, d1), F::lazy_subtract(f0, f1)};
  }

  // Each thread does four transforms of two elements, or two of four.
  CUZK_HD void short_step(Tile& tile, uint32_t thread, const TileStep& step,
                          bool is_forward) const {
    const uint32_t shift = step.shift;
    const uint32_t count = step.bits;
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
