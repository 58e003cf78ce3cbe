// A rank-1 constraint system, kept as a few templates and the places where they are repeated.
//
// Each row says (A w) (B w) = C w. Variable 0 is the constant one; the other public variables
// follow, then the private ones. The last rows are Groth16's own: x * 0 = 0 for each public x.
#pragma once

#include <bit>
#include <span>
#include <vector>

#include "base/bitmap.h"
#include "math/field.h"

namespace cuzk {

enum class Side : uint8_t { kA, kB, kC };
inline constexpr std::array kSides = {Side::kA, Side::kB, Side::kC};

// The first two entries of every circuit's table of coefficients.
constexpr uint32_t kPlusOne = 0;
constexpr uint32_t kMinusOne = 1;

struct alignas(8) Term {
  uint32_t slot;
  uint32_t coefficient : 31;  // An index into Circuit::coefficients, none of which is zero.
  uint32_t wide : 1;          // Whether the slot's variable is, in every placement.
};

// Rows over numbered slots. Slots below `inputs` are bound anew by each placement, slot 0 always
// to the constant one. The rest are the template's own variables, which are consecutive.
struct Template {
  uint32_t inputs = 0;
  uint32_t variables = 0;
  std::vector<uint32_t> starts = {0};  // Where each side of each row starts in `terms`.
  std::vector<Term> terms;             // Within a side, no slot occurs twice.
  // Empty, unless an outline leaves this template's rows to the backend. Then it has, for each row,
  // the slot of the wide variable that the row is first to use, with coefficient 1 or -1 in C; or
  // 0.
  std::vector<uint32_t> defines;

  size_t rows() const { return starts.size() / 3; }
  std::span<const Term> side(size_t row, Side side) const {
    const size_t at = 3 * row + static_cast<size_t>(side);
    return std::span(terms).subspan(starts[at], starts[at + 1] - starts[at]);
  }
  // Whether the row is (1 - x) x = 0.
  bool is_boolean_row(size_t row) const;
};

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

// How many variables of each sort have been made.
struct Position {
  uint32_t publics = 1;
  uint32_t privates = 0;

  friend bool operator==(const Position&, const Position&) = default;
};

struct Circuit {
  size_t rows = 0;
  size_t publics = 0;  // With the constant one.
  size_t privates = 0;

  std::vector<Fr> coefficients;
  std::vector<Template> templates;
  std::vector<uint32_t> bindings;
  std::vector<Placement> placements;  // In the order of their rows, and of their own variables.

  RankedSet wide;  // The variables that are not bits. The constant one counts as a bit.
  RankedSet in_a;  // Those with an entry in A, and so a point in the key's vector A.
  RankedSet in_b;
  RankedSet in_outline;  // The wide variables that no Template::defines names.

  // For each parallel section in turn, where each of its items starts and where the last ends.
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
