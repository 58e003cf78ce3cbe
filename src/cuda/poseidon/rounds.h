// The rounds of math/poseidon_schedule.h, as the card runs them.
//
// A product with a fixed element of Fr is linear in the other factor's bytes. So each entry of a
// matrix becomes a table of 32 by 32 bytes, and the tensor cores do all but the S-boxes.
#pragma once

#include <vector>

#include "cuda/runtime/warp.h"
#include "math/field.h"

namespace cuzk::gpu {

// The table of one entry, as the lanes of a warp read it. Row i is the entry times 2^(8 i + 32),
// modulo Fr's modulus. Column c of tile n is byte 8 (c / 2) + 2 n + c % 2 of the rows, so that a
// lane's sums are neighbouring bytes of the result.
struct EntryTable {
  // chunks[n / 2][lane] has the lane's two words of tile n, at 2 (n % 2).
  std::array<std::array<Chunk, kLanes>, 2> chunks;
};

struct PoseidonRound {
  uint32_t first_table;  // That of the first row's first entry.
  uint32_t row_stride;   // How far apart the tables of two rows start.
  uint32_t rows;         // How many new elements the round computes.
  uint32_t sboxes;       // How many of them, from the first on, go through the S-box.
};

// All values are plain integers. An S-box is three Montgomery products, so it gives x^5 / R^4, and
// the tables make up for that.
struct PoseidonRounds {
  explicit PoseidonRounds(uint32_t arity);

  // The first round only adds a constant to each input, and applies the S-box to it. The last has
  // one row, which is the digest.
  std::vector<PoseidonRound> later_rounds;
  std::vector<EntryTable> tables;
  // One for each element of the first round, whose first includes the tag. Then one for each row of
  // the later rounds, times 2^32.
  std::vector<Fr> constants;
};

}  // namespace cuzk::gpu
