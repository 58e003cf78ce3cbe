// Products in Fp as residues, with the reductions on the tensor cores.
//
// M and N are products of twelve coprime moduli each, all just below 2^32. An element x of Fp is an
// integer v = x M modulo p, of either sign, and v is held as its 24 residues, each times a fixed
// scale. Any 32 bits will do for a residue. A product of integers is then 24 products of words.
//
// Montgomery's reduction takes a product t to (t + q p) / M, where q = -t / p modulo M. That needs
// q moved from M's residues to N's, and the result moved back. By the Chinese remainder theorem
// each move multiplies 48 bytes by a fixed matrix. Its sum overshoots by a multiple of M or N,
// which two more columns estimate to within 0.1. So |q| is below 0.6 M, and the result is below |t|
// / M + 0.6 p in size, where M is more than 9.8 p. The move back is exact for any result below 3.9
// p. The two bases and the estimate are as in VROOM (ePrint 2026/393).
//
// Four lanes, a quad, share two numbers, in just the layout of a matrix product. So no word ever
// passes between lanes other than through the tensor cores.
#pragma once

#include "cuda/residues/tables.h"
#include "math/montgomery.h"

namespace cuzk::gpu {

// A lane's three words of each of its quad's two numbers.
using ThreeWords = std::array<words::Words<3>, 2>;
// A lane's residues of each of those numbers: three of M's, and then three of N's.
using Residues = PerLane<std::array<words::Words<6>, 2>>;

// Which residue a piece of code is at.
struct ResidueAt {
  uint32_t lane;
  uint32_t row;
  uint32_t word;

  CUZK_HD uint32_t& operator()(Residues& number) const { return number[lane][row][word]; }
  CUZK_HD uint32_t operator()(const Residues& number) const { return number[lane][row][word]; }
};

class ResidueField {
 public:
  CUZK_HD explicit ResidueField(const ResidueTables& tables) : tables_(tables) {
    each_lane([&](uint32_t lane) {
      own_[lane] = {tables.to_n.of(lane),           tables.to_m.of(lane),
                    tables.moduli.of(lane),         tables.gaps.of(lane),
                    tables.minus_inverses.of(lane), tables.overshoot.of(lane),
                    tables.one_half.of(lane),       tables.gap_sums.of(lane)};
    });
  }

  // Calls body(at, its modulus) for all residues of both numbers of each quad.
  template <class Body>
  CUZK_HD void each_residue(const Body& body, uint32_t first = 0, uint32_t end = 6) const {
    each_lane([&](uint32_t lane) {
      const Own& own = own_[lane];
      CUZK_UNROLL
      for (uint32_t i = 2 * first; i < 2 * end; ++i) {
        body(ResidueAt{lane, i % 2, i / 2},
             WordModulus{own.moduli[i / 2], own.gaps[i / 2], own.minus_inverses[i / 2]});
      }
    });
  }

  // which(lane, row) names the constant for each number.
  template <class Which>
  CUZK_HD Residues constant(const Which& which) const {
    Residues number;
    each_lane([&](uint32_t lane) {
      CUZK_UNROLL
      for (uint32_t row = 0; row < 2; ++row) {
        number[lane][row] = tables_.constants[static_cast<size_t>(which(lane, row))].of(lane);
      }
    });
    return number;
  }

  // A sum of products, over M. terms(at, sum) adds the products of one residue to a ProductSum.
  template <class Terms>
  CUZK_HD Residues reduced(const Terms& terms) const {
    Residues result;
    each_residue(
        [&](const ResidueAt& at, const WordModulus& modulus) {
          ProductSum sum(modulus);
          terms(at, sum);
          at(result) = sum.divided();
        },
        0, 3);
    const PerLane<ThreeWords> quotient = part_of(result, 0);
    const Pairs over = overshoot_of(quotient, &Own::to_n);
    CUZK_UNROLL
    for (uint32_t i = 0; i < 3; ++i) {
      const Pairs low = times_tile(quotient, own_, &Own::to_n, 2 * i);
      PerLane<TileSums> gaps;
      each_lane([&](uint32_t lane) {
        const uint32_t* first = &own_[lane].gap_sums[4 * i];
        gaps[lane] = {first[0], first[1], first[2], first[3]};
      });
      const Pairs high = times_tile(quotient, own_, &Own::to_n, 2 * i + 1, gaps);
      each_residue(
          [&](const ResidueAt& at, const WordModulus& modulus) {
            uint32_t start_low = low[at.lane][at.row];
            uint32_t start_high = high[at.lane][at.row];
            Chain().add_product(start_low, start_high, over[at.lane][at.row],
                                own_[at.lane].overshoot[i]);
            ProductSum sum(modulus, start_low, start_high);
            terms(at, sum);
            at(result) = sum.divided();
          },
          3 + i, 4 + i);
    }
    move_to_m(result);
    return result;
  }

  CUZK_HD Residues product(const Residues& a, const Residues& b) const {
    return reduced([&](const ResidueAt& at, ProductSum& sum) { sum.add(at(a), at(b)); });
  }

  // Completes two stored coordinates (stored.h). Like from_integers, it gives the form of rho x.
  CUZK_HD Residues from_stored(const PerLane<ThreeWords>& in_n) const {
    Residues number;
    each_residue(
        [&](const ResidueAt& at, const WordModulus& /*modulus*/) {
          at(number) = in_n[at.lane][at.row][at.word - 3];
        },
        3, 6);
    move_to_m(number);
    return number;
  }

  // Takes two integers, of which lane t has the words t, 4 + t and 8 + t. The Montgomery form
  // of x thus becomes the form of rho x, where rho is 2^384 / M.
  CUZK_HD Residues from_integers(const PerLane<ThreeWords>& integers) const {
    PerLane<Matrix<12>> matrix;
    each_lane([&](uint32_t lane) { matrix[lane].words = tables_.from_integer.of(lane); });
    Residues result;
    CUZK_UNROLL
    for (uint32_t i = 0; i < 6; ++i) {
      const Pairs low = times_tile(integers, matrix, &Matrix<12>::words, 2 * i);
      const Pairs high = times_tile(integers, matrix, &Matrix<12>::words, 2 * i + 1);
      each_residue(
          [&](const ResidueAt& at, const WordModulus& modulus) {
            at(result) = modulus.fold(low[at.lane][at.row], high[at.lane][at.row], 0);
          },
          i, i + 1);
    }
    return result;
  }

  // Gives lane t a number of four words for each of its quad's two numbers, from their residues in
  // N. Those of a quad, each times 2^(96 t), add up to what `from_quarters` takes.
  CUZK_HD PerLane<std::array<Chunk, 2>> to_quarters(const PerLane<ThreeWords>& in_n,
                                                    const IntegerTable& table) const {
    PerLane<Matrix<6>> matrix;
    each_lane([&](uint32_t lane) { matrix[lane].words = table.matrix.of(lane); });
    const Pairs over = overshoot_of(in_n, &Own::to_m);
    std::array<Pairs, 6> pairs;
    CUZK_UNROLL
    for (uint32_t i = 0; i < 6; ++i) pairs[i] = times_tile(in_n, matrix, &Matrix<6>::words, i);
    PerLane<std::array<Chunk, 2>> quarters;
    each_lane([&](uint32_t lane) {
      const words::Words<3> overshoot = table.overshoot.of(lane);
      CUZK_UNROLL
      for (uint32_t row = 0; row < 2; ++row) {
        // Each of these is below 2^47.
        uint64_t carried = 0;
        CUZK_UNROLL
        for (uint32_t i = 0; i < 3; ++i) {
          carried += pairs[2 * i][lane][row] + (uint64_t{pairs[2 * i + 1][lane][row]} << 16) +
                     uint64_t{over[lane][row]} * overshoot[i];
          quarters[lane][row].words[i] = static_cast<uint32_t>(carried);
          carried >>= 32;
        }
        quarters[lane][row].words[3] = static_cast<uint32_t>(carried);
      }
    });
    return quarters;
  }

  // One lane finishes one number.
  CUZK_HD static Fp from_quarters(const std::array<Chunk, 4>& quarters) {
    words::Words<13> low{};
    words::Words<13> carries{};
    CUZK_UNROLL
    for (uint32_t i = 0; i < 12; ++i) low[i] = quarters[i / 3].words[i % 3];
    CUZK_UNROLL
    for (uint32_t t = 0; t < 4; ++t) carries[3 * t + 3] = quarters[t].words[3];
    using Mont = Montgomery<FpTraits>;
    return {Mont::reduce_once(Mont::divide_by_word(words::add(low, carries)))};
  }

  // The three residues from `first` on: 0 for M's and 3 for N's.
  CUZK_HD static PerLane<ThreeWords> part_of(const Residues& number, uint32_t first) {
    PerLane<ThreeWords> part;
    each_lane([&](uint32_t lane) {
      CUZK_UNROLL
      for (uint32_t i = 0; i < 6; ++i)
        part[lane][i % 2][i / 2] = number[lane][i % 2][first + i / 2];
    });
    return part;
  }

 private:
  template <size_t Tiles>
  struct Matrix {
    words::Words<3 * Tiles> words;
  };
  struct Own {
    words::Words<21> to_n;
    words::Words<21> to_m;
    words::Words<6> moduli;
    words::Words<6> gaps;
    words::Words<6> minus_inverses;
    words::Words<3> overshoot;
    TileSums one_half;
    words::Words<12> gap_sums;
  };
  // For each of a quad's two numbers, the sums of the lane's two columns as one number. It is at
  // most 48 * 255 * 65535, which is below 2^30.
  using Pairs = PerLane<std::array<uint32_t, 2>>;

  template <class Holder, class Words>
  CUZK_HD static Pairs times_tile(const PerLane<ThreeWords>& rows, const PerLane<Holder>& holder,
                                  Words Holder::*matrix, uint32_t tile,
                                  PerLane<TileSums> sums = {}) {
    add_byte_products<3>(
        sums,
        [&](uint32_t lane) {
          const ThreeWords& mine = rows[lane];
          return std::array{mine[0][0], mine[1][0], mine[0][1], mine[1][1], mine[0][2], mine[1][2]};
        },
        [&](uint32_t lane) {
          const Words& mine = holder[lane].*matrix;
          const auto word = [&](size_t k) {
            return mine[place_in_matrix(mine.size() / 3, tile, k)];
          };
          return std::array{word(0), word(1), word(2)};
        });
    Pairs pairs;
    each_lane([&](uint32_t lane) {
      const TileSums& mine = sums[lane];
      pairs[lane] = {mine[0] + (mine[1] << 8), mine[2] + (mine[3] << 8)};
    });
    return pairs;
  }

  // The sum of the bytes' fractions, rounded to the nearest integer. It is below 2^14.
  CUZK_HD Pairs overshoot_of(const PerLane<ThreeWords>& rows, words::Words<21> Own::*matrix) const {
    PerLane<TileSums> start;
    each_lane([&](uint32_t lane) { start[lane] = own_[lane].one_half; });
    Pairs over = times_tile(rows, own_, matrix, 6, start);
    each_lane([&](uint32_t lane) { over[lane] = {over[lane][0] >> 16, over[lane][1] >> 16}; });
    return over;
  }

  CUZK_HD void move_to_m(Residues& number) const {
    const PerLane<ThreeWords> in_n = part_of(number, 3);
    const Pairs over = overshoot_of(in_n, &Own::to_m);
    CUZK_UNROLL
    for (uint32_t i = 0; i < 3; ++i) {
      const Pairs low = times_tile(in_n, own_, &Own::to_m, 2 * i);
      const Pairs high = times_tile(in_n, own_, &Own::to_m, 2 * i + 1);
      each_residue(
          [&](const ResidueAt& at, const WordModulus& modulus) {
            at(number) =
                modulus.fold(low[at.lane][at.row], high[at.lane][at.row], over[at.lane][at.row]);
          },
          i, i + 1);
    }
  }

  const ResidueTables& tables_;
  PerLane<Own> own_;
};

}  // namespace cuzk::gpu
