#include "cuda/poseidon/rounds.h"

#include <algorithm>
#include <utility>

#include "base/error.h"
#include "math/matrix.h"
#include "math/poseidon.h"

namespace cuzk::gpu {
namespace {

using matrices::Matrix;
using matrices::times;
using matrices::Vector;

// Without its S-box, a partial round takes (y, z) to (..., b y + A z). Let q be the row vector with
// q A^i b = 0 for all i but the last, for which it is 1. Then the coordinates q A^i z, from the
// highest i down, each move one place on in a round. Returns that change of basis for (y, z).
Matrix shifting_basis(const Matrix& mds) {
  const size_t size = mds.size() - 1;
  Matrix a;
  Vector b;
  for (size_t i = 1; i <= size; ++i) {
    a.emplace_back(mds[i].begin() + 1, mds[i].end());
    b.push_back(mds[i][0]);
  }
  Matrix powers;
  for (; powers.size() < size; b = times(a, b)) powers.push_back(b);
  Vector q = times(matrices::inverse(powers), matrices::identity(size).back());
  Matrix basis = matrices::identity(size + 1);
  for (size_t i = size; i > 0; --i, q = times(q, a)) std::ranges::copy(q, basis[i].begin() + 1);
  return basis;
}

Fr times_word(const Fr& value) { return value * Fr::from(uint64_t{1} << 32); }

// Adds each column's bytes to `column_sums`.
EntryTable table_of(const Fr& entry, std::array<uint32_t, 32>& column_sums) {
  EntryTable table{};
  Fr multiple = times_word(entry);
  for (uint32_t row = 0; row < 32; ++row, multiple *= Fr::from(256)) {
    const Bytes32 bytes = to_bytes(multiple);
    for (uint32_t byte = 0; byte < 32; ++byte) {
      const uint32_t tile = byte % 8 / 2;
      const uint32_t lane = 4 * (byte / 8 * 2 + byte % 2) + row / 4 % 4;
      table.chunks[tile / 2][lane].words[2 * (tile % 2) + row / 16] |= uint32_t{bytes[byte]}
                                                                       << 8 * (row % 4);
      column_sums[byte] += bytes[byte];
    }
  }
  return table;
}

// Appends the tables of a matrix whose first `boxed` columns multiply the results of S-boxes. If
// each row is the one before it moved by a place, as in the MDS matrix, the rows share their tables
// and so stay in the card's cache.
PoseidonRound add_tables(std::vector<EntryTable>& tables, const Matrix& matrix, size_t boxed,
                         size_t sboxes, bool rows_overlap = false) {
  const size_t width = matrix[0].size();
  const PoseidonRound round{static_cast<uint32_t>(tables.size()),
                            static_cast<uint32_t>(rows_overlap ? 1 : width),
                            static_cast<uint32_t>(matrix.size()), static_cast<uint32_t>(sboxes)};
  const Fr r_to_the_fourth = Fr::from_integer(FrTraits::r()).power(4);
  tables.resize(round.first_table + (matrix.size() - 1) * round.row_stride + width);
  for (size_t i = 0; i < matrix.size(); ++i) {
    std::array<uint32_t, 32> column_sums{};
    for (size_t j = 0; j < width; ++j) {
      tables[round.first_table + i * round.row_stride + j] =
          table_of(j < boxed ? matrix[i][j] * r_to_the_fourth : matrix[i][j], column_sums);
    }
    // The kernel joins the sums of two neighbouring columns in one word, whatever the state is.
    require(uint64_t{std::ranges::max(column_sums)} * 255 * 257 >> 32 == 0, ErrorCode::kInternal,
            "a sum of Poseidon's tables could overflow");
  }
  return round;
}

}  // namespace

PoseidonRounds::PoseidonRounds(uint32_t arity) {
  constexpr size_t kHalf = PoseidonDefinition::kFullRounds / 2;
  const PoseidonDefinition plain(arity);
  const size_t width = plain.width;
  const Matrix basis = shifting_basis(plain.mds);
  const Matrix leaving = times(plain.mds, matrices::inverse(basis));
  const Matrix shifting = times(basis, leaving);
  const PoseidonRound full = add_tables(tables, plain.mds, width, width, /*rows_overlap=*/true);
  const PoseidonRound enter = add_tables(tables, times(basis, plain.mds), width, 1);
  const PoseidonRound partial = add_tables(tables, {shifting[0], shifting[1]}, 1, 1);
  const PoseidonRound leave = add_tables(tables, leaving, 1, width);

  Vector first = plain.round_constants[0];
  first[0] += Poseidon::get(arity).tag();
  for (const Fr& constant : first) constants.push_back({constant.to_integer()});

  // A constant for an element that a round does not compute is put off. `owed` is what must be
  // added to the card's state to give the true one.
  Vector owed(width);
  const auto add_round = [&](const PoseidonRound& round, const Matrix& matrix, const Vector& due) {
    later_rounds.push_back(round);
    owed = times(matrix, owed);
    for (size_t i = 0; i < width; ++i) owed[i] += due[i];
    for (size_t i = 0; i < round.rows; ++i) {
      constants.push_back({times_word(std::exchange(owed[i], {})).to_integer()});
    }
  };
  const size_t after_partial = kHalf + plain.partial_rounds;
  for (size_t i = 1; i < plain.round_constants.size(); ++i) {
    const Vector& due = plain.round_constants[i];
    if (i >= kHalf && i < after_partial) {
      add_round(i == kHalf ? enter : partial, shifting, times(basis, due));
    } else {
      add_round(i == after_partial ? leave : full, leaving, due);
    }
  }
  add_round({full.first_table + full.row_stride, 0, 1, 0}, plain.mds, Vector(width));
}

}  // namespace cuzk::gpu
