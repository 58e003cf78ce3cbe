// A circuit's templates on the card, and the values of its rows.
#pragma once

#include "cuda/memory/memory.h"
#include "cuda/ntt/row_reader.h"

namespace cuzk::gpu {

class DeviceCircuit {
 public:
  // An upper bound on the bytes that the constructor allocates.
  static size_t bytes_for(const Circuit& circuit);
  // How many values ahead of the rows a witness's wide values must start, for overwrite_witness.
  static size_t lead_of(const Circuit& circuit);
  DeviceCircuit(const Stream& stream, const Circuit& circuit, const RowShifts& shifts);

  RankedSetView wide() const { return wide_.view(); }
  RankedSetView in_outline() const { return in_outline_.view(); }
  RankedSetView in_a() const { return in_a_.view(); }
  RankedSetView in_b() const { return in_b_.view(); }
  const Fr* coefficients() const { return coefficients_.data(); }
  const uint32_t* bindings() const { return bindings_.data(); }

  // Writes the long rows to their places in `values`, which has one for each row of the domain.
  RowReader read_rows(const Stream& stream, const WitnessView& witness, RowValue what,
                      Fr* values) const;
  // Writes all rows, and zeros for the rest of the domain, over the witness that they come from. A
  // row uses only variables that were made before it, so the last rows are written first.
  void overwrite_witness(const Stream& stream, const WitnessView& witness, RowValue what,
                         Fr* values) const;
  // x becomes x (shifted b) + y (shifted a), in each row of the domain.
  void cross(const Stream& stream, const WitnessView& witness, Fr* x, const Fr* y) const;
  // x is multiplied by the row's value, in each row of the domain.
  void scale(const Stream& stream, const WitnessView& witness, RowValue what, Fr* x) const;

 private:
  struct Set {
    Set(const Stream& stream, const RankedSet& set)
        : words(stream, set.words()), ranks(stream, set.members_before_word()) {}
    RankedSetView view() const { return {words.data(), ranks.data()}; }

    Array<uint64_t> words;
    Array<uint32_t> ranks;
  };

  RowEvaluator evaluator(const WitnessView& witness) const {
    return {terms_.data(), bindings_.data(),       coefficients_.data(),
            codes_.data(), shift_elements_.data(), witness};
  }

  const Circuit& circuit_;
  Set wide_;
  Set in_outline_;
  Set in_a_;
  Set in_b_;
  Array<Fr> coefficients_;
  Array<uint32_t> bindings_;
  Array<Fr> shift_elements_;
  Array<ShiftCode> codes_;
  Array<Term> terms_;
  Array<TemplateRow> rows_;
  Array<RowPiece> placements_;
  Array<uint32_t> index_;
  // Each template's rows again, longest first, so that the threads of a warp finish together.
  Array<TemplateRow> sorted_rows_;
  Array<RowPiece> pieces_;  // Pieces of the sorted rows. Those with long rows come first.
  size_t long_pieces_ = 0;
  // For each batch of placements and for the end: how many long and short pieces come before.
  std::vector<std::array<size_t, 2>> batch_starts_;
};

}  // namespace cuzk::gpu
