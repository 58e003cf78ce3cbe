// The two small numbers that a prepared key subtracts from a and b in each row. Any shifts give the
// same proof, but a row whose values equal its shifts costs the prover nothing.
#pragma once

#include <optional>

#include "base/thread_pool.h"
#include "r1cs/witness.h"

namespace cuzk {

// A row's two shifts as one byte: a's index in kShiftValues, plus four times b's.
using ShiftCode = uint8_t;
inline constexpr std::array kShiftValues = {0, 1, 2, -1};
constexpr ShiftCode kBooleanCode = 1;

CUZK_HD uint32_t shift_index(ShiftCode code, Side side) {
  return side == Side::kA ? code & 3 : code >> 2;
}
// kShiftValues as elements of the field.
const std::array<Fr, 4>& shift_elements();
inline const Fr& shift_of(ShiftCode code, Side side) {
  return shift_elements()[shift_index(code, side)];
}

// Some runs of rows have shifts of their own. Elsewhere a is shifted by 1 in the rows
// (1 - x) x = 0, and nothing else is shifted.
class RowShifts {
 public:
  // Runs with equal codes share them. All the distinct codes together are at most this many.
  static constexpr size_t kMostCodes = size_t{1} << 21;

  // Gives each placement whose rows have the same values in both witnesses those values as shifts.
  static RowShifts where_equal(const Circuit& circuit, const Witness& one, const Witness& other,
                               ThreadPool& pool);
  // Returns nothing unless the bytes are those of `serialize` for a circuit of so many rows.
  static std::optional<RowShifts> parse(ByteView bytes, size_t rows);
  // It is empty if there are no runs. groth16/keys/prepared_file.cc has the layout.
  Bytes serialize() const;

  // Runs must be added in the order of their rows. One for whose codes there is no room is ignored.
  void add_run(size_t first_row, ByteView codes);

  bool has_runs() const { return !runs_.empty(); }
  // The codes of a placement's rows, or none if no run touches it.
  Bytes codes_of(const Circuit& circuit, const Placement& placement) const;
  // The code of every row of the domain.
  Buffer<ShiftCode> by_row(const Circuit& circuit, ThreadPool& pool) const;

 private:
  struct Run {
    uint32_t first_row;
    uint32_t rows;
    uint32_t first_code;
  };

  std::vector<Run> runs_;
  std::vector<Run> distinct_;  // The runs that add_run has stored codes for.
  Bytes codes_;
};

}  // namespace cuzk
