#include <algorithm>

#include "cuda/device_circuit.h"
#include "cuda/launch.h"

namespace cuzk::gpu {
namespace {

using Piece = DeviceCircuit::Piece;
using TemplateRow = DeviceCircuit::TemplateRow;
constexpr uint32_t kRowsAtATime = DeviceCircuit::kRowsAtATime;

struct EvaluateRows {
  const Piece* pieces;
  const TemplateRow* rows;
  const Term* terms;
  const uint32_t* bindings;
  const Fr* coefficients;
  WitnessView witness;
  RowValue what;
  Fr* values;
  const Fr* other;

  CUZK_HD void operator()(uint32_t i) const {
    const Piece piece = pieces[i / kRowsAtATime];
    if (i % kRowsAtATime >= piece.rows) return;
    const TemplateRow row = rows[piece.first_template_row + i % kRowsAtATime];
    const Slots slots{bindings + piece.first_binding, piece.inputs, piece.first_variable};
    const uint32_t at = piece.first_row + row.row;
    Fr result;
    if (what != RowValue::kB) {
      result = witness.sum(terms + row.a, terms + row.b, slots, coefficients);
      const bool shifted = what == RowValue::kShiftedA || what == RowValue::kCross;
      if (shifted && row.is_boolean != 0) result -= Fr::one();
    }
    if (what != RowValue::kA && what != RowValue::kShiftedA) {
      const Fr b = witness.sum(terms + row.b, terms + row.end, slots, coefficients);
      if (what == RowValue::kB) {
        result = b;
      } else if (what == RowValue::kProduct) {
        result *= b;
      } else {
        result = values[at] * b + other[at] * result;
      }
    }
    values[at] = result;
  }
};

void append_template(const Template& shape, std::vector<Term>& terms,
                     std::vector<TemplateRow>& rows) {
  const auto append = [&](std::span<const Term> side) {
    terms.insert(terms.end(), side.begin(), side.end());
    return static_cast<uint32_t>(terms.size());
  };
  for (uint32_t row = 0; row < shape.rows(); ++row) {
    const auto start = static_cast<uint32_t>(terms.size());
    rows.push_back({row, shape.is_boolean_row(row), start, append(shape.side(row, Side::kA)),
                    append(shape.side(row, Side::kB))});
  }
  // Short rows stay in their order, so that a warp writes neighbouring values.
  const auto length = [](const TemplateRow& row) { return std::max(row.end - row.a, 6U); };
  std::stable_sort(
      rows.end() - static_cast<ptrdiff_t>(shape.rows()), rows.end(),
      [&](const TemplateRow& x, const TemplateRow& y) { return length(x) > length(y); });
}

}  // namespace

size_t DeviceCircuit::bytes_for(const Circuit& circuit) {
  size_t bytes = 4 * circuit.wide.words().size() * (sizeof(uint64_t) + sizeof(uint32_t)) +
                 circuit.coefficients.size() * sizeof(Fr) +
                 circuit.bindings.size() * sizeof(uint32_t) +
                 (circuit.rows / kRowsAtATime + circuit.placements.size()) * sizeof(Piece);
  for (const Template& shape : circuit.templates) {
    // Twice, to cover an OutlineFiller too.
    bytes += 2 * (shape.terms.size() * sizeof(Term) + shape.rows() * sizeof(TemplateRow));
  }
  return bytes;
}

DeviceCircuit::DeviceCircuit(const Stream& stream, const Circuit& circuit)
    : circuit_(circuit),
      wide_(stream, circuit.wide),
      in_outline_(stream, circuit.in_outline),
      in_a_(stream, circuit.in_a),
      in_b_(stream, circuit.in_b),
      coefficients_(stream, circuit.coefficients),
      bindings_(stream, circuit.bindings) {
  std::vector<Term> terms;
  std::vector<TemplateRow> rows;
  std::vector<uint32_t> first_rows;
  for (const Template& shape : circuit.templates) {
    first_rows.push_back(rows.size());
    append_template(shape, terms, rows);
  }
  std::vector<Piece> pieces;
  for (const Placement& placement : circuit.placements) {
    const Template& shape = circuit.template_of(placement);
    for (const Range range : split({0, shape.rows()}, kRowsAtATime)) {
      pieces.push_back({static_cast<uint32_t>(first_rows[placement.template_index] + range.begin),
                        static_cast<uint32_t>(range.size()), placement.first_row,
                        placement.first_variable, placement.first_binding, shape.inputs});
    }
  }
  terms_ = Array<Term>(stream, terms);
  rows_ = Array<TemplateRow>(stream, rows);
  pieces_ = Array<Piece>(stream, pieces);
  stream.wait();
}

void DeviceCircuit::evaluate(const Stream& stream, const WitnessView& witness, RowValue what,
                             Fr* values, const Fr* other) const {
  launch(stream, pieces_.size() * kRowsAtATime,
         EvaluateRows{pieces_.data(), rows_.data(), terms_.data(), bindings_.data(),
                      coefficients_.data(), witness, what, values, other});
  stream.clear(values + circuit_.rows, circuit_.domain() - circuit_.rows);
}

}  // namespace cuzk::gpu
