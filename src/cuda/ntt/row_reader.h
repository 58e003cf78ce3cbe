// The values of a circuit's rows, computed on the card from templates and a witness.
#pragma once

#include "r1cs/row_shifts.h"

namespace cuzk::gpu {

// Which value to compute for a row whose two sides have the values a and b.
enum class RowValue : uint8_t {
  kA,
  kB,
  kProduct,
  kShiftedA,  // These two are less the shifts of the prepared key.
  kShiftedB,
};

struct alignas(16) TemplateRow {
  // A row with more terms is long. It would hold up the other threads of its warp.
  static constexpr uint32_t kMostShortTerms = 6;

  CUZK_HD bool is_long() const { return end - a > kMostShortTerms; }

  uint32_t row : 31;
  uint32_t is_boolean : 1;
  uint32_t a;  // Where the terms of side a start.
  uint32_t b;
  uint32_t end;
};

// Some rows of one placement.
struct alignas(16) RowPiece {
  static constexpr uint32_t kPlainShifts = ~0U;

  uint32_t first_template_row;
  uint32_t rows;
  uint32_t first_row;  // The placement's first row in the circuit.
  uint32_t first_variable;
  uint32_t first_binding;
  uint32_t inputs;
  uint32_t first_code;  // Where the placement's shift codes start, or kPlainShifts.
};

struct RowEvaluator {
  const Term* terms;
  const uint32_t* bindings;
  const Fr* coefficients;
  const ShiftCode* codes;
  const Fr* shift_elements;
  WitnessView witness;

  CUZK_HD Fr operator()(const RowPiece& piece, const TemplateRow& row, RowValue what) const {
    const Slots slots{bindings + piece.first_binding, piece.inputs, piece.first_variable};
    const bool is_b = what == RowValue::kB || what == RowValue::kShiftedB;
    Fr value = witness.sum(terms + (is_b ? row.b : row.a), terms + (is_b ? row.end : row.b), slots,
                           coefficients);
    if (what == RowValue::kShiftedA || what == RowValue::kShiftedB) {
      const ShiftCode code = piece.first_code == RowPiece::kPlainShifts
                                 ? row.is_boolean * kBooleanCode
                                 : codes[piece.first_code + row.row];
      const uint32_t index = shift_index(code, is_b ? Side::kB : Side::kA);
      if (index != 0) value -= Fr{shift_elements[index]};
    }
    if (what == RowValue::kProduct) {
      value *= witness.sum(terms + row.b, terms + row.end, slots, coefficients);
    }
    return value;
  }
};

// Gives a transform's first pass the value of any row of the domain. It evaluates the short rows,
// and reads the few long ones from `long_values`, where they were written beforehand.
struct RowReader {
  static constexpr uint32_t kIndexStep = 256;

  RowEvaluator evaluate;
  RowValue what;
  uint32_t count;              // Later rows are zero.
  const uint32_t* index;       // The placement of every kIndexStep-th row.
  const RowPiece* placements;  // One piece for each whole placement.
  const TemplateRow* rows;     // In their templates' order.
  const Fr* long_values;

  CUZK_HD Fr operator[](uint32_t at) const {
    if (at >= count) return {};
    const RowPiece* next = placements + index[at / kIndexStep];
    RowPiece placement = *next;
    while (at - placement.first_row >= placement.rows) placement = *++next;
    const TemplateRow row = rows[placement.first_template_row + (at - placement.first_row)];
    return row.is_long() ? long_values[at] : evaluate(placement, row, what);
  }
};

}  // namespace cuzk::gpu
