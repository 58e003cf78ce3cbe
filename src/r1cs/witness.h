// The values of a circuit's variables.
#pragma once

#include "base/buffer.h"
#include "r1cs/circuit.h"

namespace cuzk {

// Pointers to a whole witness and to its circuit's set of wide variables, in host or device memory.
struct WitnessView {
  const uint64_t* bits;
  const Fr* wide_values;
  RankedSetView wide;

  CUZK_HD Fr operator[](uint32_t variable) const {
    if (wide.contains(variable)) return wide_values[wide.rank(variable)];
    return test_bit(bits, variable) ? Fr::one() : Fr{};
  }

  // The value of one side of a row.
  CUZK_HD Fr sum(const Term* begin, const Term* end, const Slots& slots,
                 const Fr* coefficients) const {
    Fr total;
    for (const Term* next = begin; next != end; ++next) {
      const Term term = *next;
      const uint32_t variable = slots[term.slot];
      if (term.wide != 0) {
        const Fr value = wide_values[wide.rank(variable)];
        total += term.coefficient == kPlusOne ? value : value * coefficients[term.coefficient];
      } else if (test_bit(bits, variable)) {
        total += coefficients[term.coefficient];
      }
    }
    return total;
  }
};

enum class WitnessForm : uint8_t {
  kWhole,
  // An outline lacks the values that the rows of deferrable gadgets define, which the backend
  // computes. The rows that use those values have not been checked.
  kOutline,
};

struct Witness {
  Witness() = default;
  // Makes a witness whose values are all zero.
  Witness(const Circuit& circuit, WitnessForm its_form)
      : form(its_form),
        bits(bit_words(circuit)),
        wide(stored(circuit).size()),
        publics(circuit.publics) {}

  static size_t bit_words(const Circuit& circuit) { return circuit.variables() / 64 + 1; }
  static size_t bytes_for(const Circuit& circuit, WitnessForm its_form = WitnessForm::kWhole) {
    const RankedSet& kept = its_form == WitnessForm::kWhole ? circuit.wide : circuit.in_outline;
    return bit_words(circuit) * sizeof(uint64_t) + kept.size() * sizeof(Fr);
  }

  // The variables that have an entry in `wide`.
  const RankedSet& stored(const Circuit& circuit) const {
    return form == WitnessForm::kWhole ? circuit.wide : circuit.in_outline;
  }

  // The public variables after the constant one.
  std::span<const Fr> public_inputs() const { return {wide.data(), publics - 1}; }
  // The witness must be whole, not an outline.
  WitnessView view(const Circuit& circuit) const {
    return {bits.data(), wide.data(), circuit.wide.view()};
  }

  WitnessForm form = WitnessForm::kWhole;
  Buffer<uint64_t> bits;  // A bit for every variable. The bits of wide variables are zero.
  Buffer<Fr> wide;
  size_t publics = 1;
};

}  // namespace cuzk
