// A circuit's templates on the card, and the values of its rows.
#pragma once

#include "cuda/memory.h"
#include "r1cs/witness.h"

namespace cuzk::gpu {

// What to write for a row whose sides have the values a and b. Rows past the last get zero.
enum class RowValue : uint8_t {
  kA,
  kB,
  kProduct,
  kShiftedA,  // a, less one in a boolean row.
  kCross,     // What is there times b, plus `other` times the shifted a.
};

class DeviceCircuit {
 public:
  // A row of a template. A template's rows lie longest first, so that a warp's take equally long.
  struct alignas(16) TemplateRow {
    uint32_t row : 31;
    uint32_t is_boolean : 1;
    uint32_t a;  // Where its terms start.
    uint32_t b;
    uint32_t end;
  };

  // Up to kRowsAtATime rows of one placement.
  struct Piece {
    uint32_t first_template_row;
    uint32_t rows;
    uint32_t first_row;
    uint32_t first_variable;
    uint32_t first_binding;
    uint32_t inputs;
  };
  static constexpr uint32_t kRowsAtATime = 256;

  // At least what the constructor allocates.
  static size_t bytes_for(const Circuit& circuit);
  DeviceCircuit(const Stream& stream, const Circuit& circuit);

  RankedSetView wide() const { return wide_.view(); }
  RankedSetView in_outline() const { return in_outline_.view(); }
  RankedSetView in_a() const { return in_a_.view(); }
  RankedSetView in_b() const { return in_b_.view(); }
  const Fr* coefficients() const { return coefficients_.data(); }
  const uint32_t* bindings() const { return bindings_.data(); }

  // `values` has an entry for each row of the domain.
  void evaluate(const Stream& stream, const WitnessView& witness, RowValue what, Fr* values,
                const Fr* other = nullptr) const;

 private:
  struct Set {
    Set(const Stream& stream, const RankedSet& set)
        : words(stream, set.words()), ranks(stream, set.members_before_word()) {}
    RankedSetView view() const { return {words.data(), ranks.data()}; }

    Array<uint64_t> words;
    Array<uint32_t> ranks;
  };

  const Circuit& circuit_;
  Set wide_;
  Set in_outline_;
  Set in_a_;
  Set in_b_;
  Array<Fr> coefficients_;
  Array<uint32_t> bindings_;
  Array<Term> terms_;
  Array<TemplateRow> rows_;
  Array<Piece> pieces_;
};

}  // namespace cuzk::gpu
