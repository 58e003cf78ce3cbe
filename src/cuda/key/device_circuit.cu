#include <algorithm>
#include <map>

#include "cuda/key/device_circuit.h"
#include "cuda/runtime/launch.h"

namespace cuzk::gpu {
namespace {

constexpr uint32_t kRowsAtATime = 256;  // A piece has at most this many rows.

// Calls action(piece, row, the row's number in the circuit) for the rows of some pieces.
template <class Action>
struct ForRows {
  const RowPiece* pieces;
  const TemplateRow* rows;
  Action action;

  CUZK_HD void operator()(uint32_t i) const {
    const RowPiece piece = pieces[i / kRowsAtATime];
    if (i % kRowsAtATime >= piece.rows) return;
    const TemplateRow row = rows[piece.first_template_row + i % kRowsAtATime];
    action(piece, row, piece.first_row + row.row);
  }
};

struct WriteValue {
  RowEvaluator evaluate;
  RowValue what;
  Fr* values;

  CUZK_HD void operator()(const RowPiece& piece, const TemplateRow& row, uint32_t at) const {
    values[at] = evaluate(piece, row, what);
  }
};

// Nearly all rows of a sealing circuit have small values, which need no multiplier. For zero, the
// other factor is not even read.
CUZK_HD Fr times_row_value(const Fr* other, const Fr& value) {
  if (value.is_zero()) return {};
  const Fr x = *other;
  const Fr two = Fr::one() + Fr::one();
  if (value == Fr::one()) return x;
  if (value == two) return x + x;
  if (value == -Fr::one()) return -x;
  if (value == -two) return -(x + x);
  return x * value;
}

struct Cross {
  RowEvaluator evaluate;
  Fr* x;
  const Fr* y;

  CUZK_HD void operator()(const RowPiece& piece, const TemplateRow& row, uint32_t at) const {
    const Fr a = evaluate(piece, row, RowValue::kShiftedA);
    const Fr b = evaluate(piece, row, RowValue::kShiftedB);
    x[at] = times_row_value(x + at, b) + times_row_value(y + at, a);
  }
};

struct Scale {
  RowEvaluator evaluate;
  RowValue what;
  Fr* x;

  CUZK_HD void operator()(const RowPiece& piece, const TemplateRow& row, uint32_t at) const {
    const Fr factor = evaluate(piece, row, what);
    if (factor == Fr::one()) return;
    x[at] = times_row_value(x + at, factor);
  }
};

// The rows of all templates, end to end.
struct TemplateRows {
  explicit TemplateRows(const Circuit& circuit) {
    for (const Template& shape : circuit.templates) append(shape);
  }

  void append(const Template& shape) {
    const auto append_side = [&](uint32_t row, Side side) {
      std::ranges::copy(shape.side(row, side), std::back_inserter(terms));
      return static_cast<uint32_t>(terms.size());
    };
    const size_t first = in_order.size();
    for (uint32_t row = 0; row < shape.rows(); ++row) {
      const auto start = static_cast<uint32_t>(terms.size());
      in_order.push_back({row, shape.is_boolean_row(row), start, append_side(row, Side::kA),
                          append_side(row, Side::kB)});
      sorted.push_back(in_order.back());
    }
    // Short rows stay in their order, so that a warp writes neighbouring values.
    const std::span rows = std::span(sorted).subspan(first);
    std::stable_sort(rows.begin(), rows.end(), [](const TemplateRow& x, const TemplateRow& y) {
      return x.is_long() && x.end - x.a > y.end - y.a;
    });
    const size_t long_count = std::count_if(rows.begin(), rows.end(),
                                            [](const TemplateRow& row) { return row.is_long(); });
    long_rows.push_back({first, first + long_count});
  }

  std::vector<Term> terms;
  std::vector<TemplateRow> in_order;
  std::vector<TemplateRow> sorted;
  std::vector<Range> long_rows;  // Of each template, among the sorted ones.
};

// The shift codes of the placements that have their own. Equal ones are stored once.
struct PlacementCodes {
  uint32_t add(const Bytes& codes) {
    if (codes.empty()) return RowPiece::kPlainShifts;
    const auto [entry, is_new] = starts.try_emplace(std::string(as_text(codes)), all.size());
    if (is_new) all.insert(all.end(), codes.begin(), codes.end());
    return entry->second;
  }

  Bytes all;
  std::map<std::string, uint32_t> starts;
};

// Returns the batches of placements whose rows one launch writes over the witness. Shorter batches
// would let the rows start closer to the witness (see lead_of), but would need more launches.
std::vector<Range> batches_of(const Circuit& circuit) {
  const std::vector<Placement>& all = circuit.placements;
  std::vector<Range> batches;
  for (size_t i = 0; i < all.size(); ++i) {
    if (i == 0 || all[i].first_row - all[batches.back().begin].first_row >= circuit.domain() / 64) {
      batches.push_back({i, i});
    }
    ++batches.back().end;
  }
  return batches;
}

}  // namespace

size_t DeviceCircuit::lead_of(const Circuit& circuit) {
  size_t lead = 0;
  size_t used = 0;  // The rows so far use only variables below this.
  for (const Range batch : batches_of(circuit)) {
    for (const Placement& placement :
         std::span(circuit.placements).subspan(batch.begin, batch.size())) {
      const Slots slots = circuit.slots_of(placement);
      used = std::max<size_t>(
          {used, *std::max_element(slots.bindings, slots.bindings + slots.inputs) + 1,
           placement.first_variable + circuit.template_of(placement).variables});
    }
    const size_t wide = circuit.wide.rank(used);
    lead = std::max(lead, wide - std::min<size_t>(wide, circuit.placements[batch.begin].first_row));
  }
  return lead;
}

size_t DeviceCircuit::bytes_for(const Circuit& circuit) {
  size_t bytes = 4 * circuit.wide.words().size() * (sizeof(uint64_t) + sizeof(uint32_t)) +
                 (circuit.coefficients.size() + kShiftValues.size()) * sizeof(Fr) +
                 std::min(circuit.rows, RowShifts::kMostCodes) +
                 circuit.bindings.size() * sizeof(uint32_t) +
                 (circuit.rows / RowReader::kIndexStep + 1) * sizeof(uint32_t) +
                 (circuit.rows / kRowsAtATime + 3 * circuit.placements.size()) * sizeof(RowPiece);
  for (const Template& shape : circuit.templates) {
    // The factor of two covers an OutlineFiller's copy of the template.
    bytes += 2 * (shape.terms.size() * sizeof(Term) + 2 * shape.rows() * sizeof(TemplateRow));
  }
  return bytes;
}

DeviceCircuit::DeviceCircuit(const Stream& stream, const Circuit& circuit, const RowShifts& shifts)
    : circuit_(circuit),
      wide_(stream, circuit.wide),
      in_outline_(stream, circuit.in_outline),
      in_a_(stream, circuit.in_a),
      in_b_(stream, circuit.in_b),
      coefficients_(stream, circuit.coefficients),
      bindings_(stream, circuit.bindings),
      shift_elements_(stream, shift_elements()) {
  const TemplateRows rows(circuit);
  PlacementCodes codes;
  std::vector<RowPiece> placements;
  std::vector<uint32_t> index;
  std::vector<RowPiece> pieces;
  std::vector<RowPiece> short_pieces;
  const std::vector<Range> batches = batches_of(circuit);
  batch_starts_.emplace_back();
  for (const Placement& placement : circuit.placements) {
    const Template& shape = circuit.template_of(placement);
    const uint32_t first_code = codes.add(shifts.codes_of(circuit, placement));
    const auto piece = [&](Range range) {
      return RowPiece{static_cast<uint32_t>(range.begin),
                      static_cast<uint32_t>(range.size()),
                      placement.first_row,
                      placement.first_variable,
                      placement.first_binding,
                      shape.inputs,
                      first_code};
    };
    const Range long_rows = rows.long_rows[placement.template_index];
    const size_t end = long_rows.begin + shape.rows();
    index.resize(divide_up(placement.first_row + shape.rows(), RowReader::kIndexStep),
                 placements.size());
    placements.push_back(piece({long_rows.begin, end}));
    std::ranges::transform(split(long_rows, kRowsAtATime), std::back_inserter(pieces), piece);
    std::ranges::transform(split({long_rows.end, end}, kRowsAtATime),
                           std::back_inserter(short_pieces), piece);
    if (placements.size() == batches[batch_starts_.size() - 1].end) {
      batch_starts_.push_back({pieces.size(), short_pieces.size()});
    }
  }
  long_pieces_ = pieces.size();
  pieces.insert(pieces.end(), short_pieces.begin(), short_pieces.end());
  codes_ = Array<ShiftCode>(stream, codes.all);
  terms_ = Array<Term>(stream, rows.terms);
  rows_ = Array<TemplateRow>(stream, rows.in_order);
  placements_ = Array<RowPiece>(stream, placements);
  index_ = Array<uint32_t>(stream, index);
  sorted_rows_ = Array<TemplateRow>(stream, rows.sorted);
  pieces_ = Array<RowPiece>(stream, pieces);
  stream.wait();
}

RowReader DeviceCircuit::read_rows(const Stream& stream, const WitnessView& witness, RowValue what,
                                   Fr* values) const {
  launch(
      stream, long_pieces_ * kRowsAtATime,
      ForRows<WriteValue>{pieces_.data(), sorted_rows_.data(), {evaluator(witness), what, values}});
  return {evaluator(witness),
          what,
          static_cast<uint32_t>(circuit_.rows),
          index_.data(),
          placements_.data(),
          rows_.data(),
          values};
}

void DeviceCircuit::overwrite_witness(const Stream& stream, const WitnessView& witness,
                                      RowValue what, Fr* values) const {
  for (size_t end = batch_starts_.size() - 1; end > 0; --end) {
    for (const size_t sort : {0, 1}) {
      const size_t first = batch_starts_[end - 1][sort];
      launch(stream, (batch_starts_[end][sort] - first) * kRowsAtATime,
             ForRows<WriteValue>{pieces_.data() + sort * long_pieces_ + first,
                                 sorted_rows_.data(),
                                 {evaluator(witness), what, values}});
    }
  }
  stream.clear(values + circuit_.rows, circuit_.domain() - circuit_.rows);
}

void DeviceCircuit::cross(const Stream& stream, const WitnessView& witness, Fr* x,
                          const Fr* y) const {
  launch(stream, pieces_.size() * kRowsAtATime,
         ForRows<Cross>{pieces_.data(), sorted_rows_.data(), {evaluator(witness), x, y}});
  stream.clear(x + circuit_.rows, circuit_.domain() - circuit_.rows);
}

void DeviceCircuit::scale(const Stream& stream, const WitnessView& witness, RowValue what,
                          Fr* x) const {
  launch(stream, pieces_.size() * kRowsAtATime,
         ForRows<Scale>{pieces_.data(), sorted_rows_.data(), {evaluator(witness), what, x}});
  stream.clear(x + circuit_.rows, circuit_.domain() - circuit_.rows);
}

}  // namespace cuzk::gpu
