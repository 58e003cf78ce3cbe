// The constants of arithmetic in Fp as residues. field.h explains that arithmetic.
#pragma once

#include "cuda/residues/stored.h"
#include "cuda/runtime/warp.h"
#include "math/field.h"
#include "math/words.h"

namespace cuzk::gpu {

// N words for each lane, laid out so that a warp reads them with few requests.
template <size_t N>
struct LaneTable {
  CUZK_HD words::Words<N> of(uint32_t lane) const {
    words::Words<N> result{};
    CUZK_UNROLL
    for (size_t first = 0; first < N; first += 4) {
      const Chunk chunk = chunks[first / 4][lane];
      CUZK_UNROLL
      for (size_t i = first; i < first + 4 && i < N; ++i) result[i] = chunk.words[i - first];
    }
    return result;
  }
  uint32_t& at(uint32_t lane, size_t i) { return chunks[i / 4][lane].words[i % 4]; }

  std::array<std::array<Chunk, kLanes>, (N + 3) / 4> chunks;
};

// A matrix of bytes with 48 rows, as tiles of 8 columns. A lane has three words of each tile.
template <size_t Tiles>
using ByteMatrix = LaneTable<3 * Tiles>;

// Where word k of a tile is among a lane's words. The first two must be an aligned pair of
// registers.
CUZK_HD constexpr size_t place_in_matrix(size_t tiles, size_t tile, size_t k) {
  return k < 2 ? 2 * tile + k : 2 * tiles + tile;
}

// Lane t of a quad has the residues 3 t to 3 t + 2 of M's twelve, and then the same ones of N's.
using LaneResidues = LaneTable<6>;

// The numbers that the addition laws multiply by. With R = 2^384, rho is R / M.
enum class ResidueConstant : uint8_t {
  kOne,
  kMinusTwo,
  kOverRho,
  kTurnedG2OverRho,  // Times the cube root of one by which lambda multiplies x in G2.
  kMinusOverRho,
  kTurnedG1MinusOverRho,
  kMinusOverRhoSquared,
  kCount,
};

// A way from N's residues to a multiple of the number, as an integer below 2^15 p.
struct IntegerTable {
  ByteMatrix<6> matrix;
  LaneTable<3> overshoot;  // What each N that the sum of fractions overshot by must add.
};

struct ResidueTables {
  static const ResidueTables& get();

  // In both, tile 6 estimates the overshoot, in units of 2^-16.
  ByteMatrix<7> to_n;
  ByteMatrix<7> to_m;
  // From the words of an integer, of which lane t has t, 4 + t and 8 + t, to all its residues.
  ByteMatrix<12> from_integer;
  // The first gives the number's Montgomery form times 2^32, and the second that times -rho.
  std::array<IntegerTable, 2> to_integer;

  LaneResidues moduli;
  LaneResidues gaps;            // 2^32 less the modulus.
  LaneResidues minus_inverses;  // -1 / modulus, modulo 2^32.
  LaneTable<3> overshoot;       // What each M that the quotient overshot by adds to N's words.
  // Where the estimates start. If the compiler knew it, it would make it anew for each use.
  LaneTable<4> one_half;
  // Likewise where the high halves of N's three words start, which is at their gaps.
  LaneTable<12> gap_sums;
  // Each is below its modulus, and stands for an integer of at most p / 2 in size.
  std::array<LaneResidues, static_cast<size_t>(ResidueConstant::kCount)> constants;
  StoredResidues stored;
};

// The moduli, and the scales by which a number's residues are multiplied. M's come first.
struct ResidueBases {
  static constexpr size_t kEach = 12;
  static const ResidueBases& get();

  // Those of an integer that is given as words, or of its negative.
  std::array<uint32_t, 2 * kEach> residues_of(std::span<const uint32_t> integer,
                                              bool is_negative = false) const;

  std::array<uint32_t, 2 * kEach> moduli;
  std::array<uint32_t, 2 * kEach> scales;
  Fp m;  // The product M.
};

}  // namespace cuzk::gpu
