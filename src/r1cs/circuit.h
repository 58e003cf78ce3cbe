// A rank-1 constraint system, kept as a few templates and the places where they are repeated.
//
// Each row (constraint) says (A w) (B w) = C w, where w is the witness. Variable 0 is the constant
// one; the other public variables follow, then the private ones. The last rows are added by Groth16
// itself: x * 0 = 0 for each public x. A variable is either a bit or "wide", which means that it
// may hold any element of the field.
#pragma once

#include <bit>
#include <span>
#include <vector>

#include "base/bitmap.h"
#include "math/field.h"

namespace cuzk {

enum class Side : uint8_t { kA, kB, kC };
inline constexpr std::array kSides = {Side::kA, Side::kB, Side::kC};

// The indices of 1 and -1, which are the first two entries of every Circuit::coefficients.
constexpr uint32_t kPlusOne = 0;
constexpr uint32_t kMinusOne = 1;

struct alignas(8) Term {
  uint32_t slot;
  uint32_t coefficient : 31;  // An index into Circuit::coefficients, none of which is zero.
  uint32_t wide : 1;          // Whether the slot's variable is wide. All placements agree on it.
};

// A block of rows that refers to numbered slots instead of variables, so that it can be placed many
// times. Each placement binds the slots below `inputs` to existing variables, and slot 0 always to
// the constant one. The other slots are the placement's own new variables, which are consecutive.
struct Template {
  uint32_t inputs = 0;
  uint32_t variables = 0;
  std::vector<uint32_t> starts = {0};  // Where each side of each row starts in `terms`.
  std::vector<Term> terms;             // Within a side, no slot occurs twice.
  // `defines` is empty unless the template is a deferrable gadget, whose values a witness in
  // outline form leaves for the backend to compute (see WitnessForm). Then it has an entry for each
  // row: the slot of the wide variable that this row is the first to use, and has in C with
  // coefficient 1 or -1. The entry is 0 if the row defines no variable.
  std::vector<uint32_t> defines;

  size_t rows() const { return starts.size() / 3; }
  std::span<const Term> side(size_t row, Side side) const {
    const size_t at = 3 * row + static_cast<size_t>(side);
    return std::span(terms).subspan(starts[at], starts[at + 1] - starts[at]);
  }
  // Whether the row is (1 - x) x = 0.
  bool is_boolean_row(size_t row) const;
};

// One use of a template: where its rows, its own variables and its entries of `bindings` start.
struct Placement {
  uint32_t template_index;
  uint32_t first_row;
  uint32_t first_variable;
  uint32_t first_binding;
};

// Turns a placement's slots into variables. Distinct slots are distinct variables.
struct Slots {
  const uint32_t* bindings;
  uint32_t inputs;
  uint32_t first_variable;

  CUZK_HD uint32_t operator[](uint32_t slot) const {
    return slot < inputs ? bindings[slot] : first_variable + (slot - inputs);
  }
};

// A point in a circuit's synthesis, given by how many public and private variables exist so far.
struct Position {
  uint32_t publics = 1;
  uint32_t privates = 0;

  friend bool operator==(const Position&, const Position&) = default;
};

struct Circuit {
  size_t rows = 0;
  size_t publics = 0;  // Includes the constant one.
  size_t privates = 0;

  std::vector<Fr> coefficients;
  std::vector<Template> templates;
  std::vector<uint32_t> bindings;
  std::vector<Placement> placements;  // In the order of their rows, and of their own variables.

  RankedSet wide;  // The variables that are not bits. The constant one counts as a bit.
  RankedSet in_a;  // The variables that occur in A, and so have a point in the key's vector A.
  RankedSet in_b;
  RankedSet in_outline;  // The wide variables that an outline stores: no `defines` names them.

  // For each call of a builder's `parallel` in turn: the position at which each of its items
  // starts, and then the position at which the last one ends.
  std::vector<Position> forks;

  size_t variables() const { return publics + privates; }
  uint32_t log_domain() const { return std::bit_width(rows - 1); }
  size_t domain() const { return size_t{1} << log_domain(); }

  const Template& template_of(const Placement& placement) const {
    return templates[placement.template_index];
  }
  Slots slots_of(const Placement& placement) const {
    return {&bindings[placement.first_binding], template_of(placement).inputs,
            placement.first_variable};
  }
};

}  // namespace cuzk
