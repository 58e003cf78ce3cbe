// What gadgets pass to each other: variables with their values, and sums of variables.
//
// A gadget is a template over a builder B, which is the Recorder or the Assigner:
//   b.bit(value), b.num(value)
//       Make a private variable, which no row constrains yet.
//   b.publish(value)
//       Makes a public variable.
//   b.enforce(make_row)
//       Adds the row that make_row() returns. Only the Recorder calls make_row.
//   b.repeated(name, inputs, body)
//       Returns body(). The Recorder records its rows only once for each name and pattern of
//       inputs, so they may use no earlier variable that is not among `inputs`.
//   b.deferrable(name, inputs, body)
//       Like `repeated`, but a witness in outline form leaves the values that these rows define
//       for the backend to compute. No bit and no other deferrable gadget may depend on those
//       values. Inside the body, if b.is_skipping(), then b.skip(n) passes over n of them.
//   b.parallel(count, body)
//       Calls body(builder, i) for each i, perhaps on several threads. No item may use a variable
//       that another item makes.
//   b.knows(num)
//       Tells whether num.value holds the variable's real value.
//   B::Sum, B::as_sum(num), b.settle(sum)
//       A Sum is a linear combination of variables, and `settle` makes a variable equal to it.
// Under the Recorder, only constant bits have meaningful values.
#pragma once

#include <tuple>
#include <vector>

#include "math/field.h"

namespace cuzk {

// A variable that holds 0 or 1, or one minus that variable. The constants are made of variable 0.
struct Bit {
  uint32_t variable = 0;
  bool negated = true;
  bool value = false;  // After the negation.

  static Bit constant(bool value) { return {0, !value, value}; }
  bool is_constant() const { return variable == 0; }
  bool is(bool constant_value) const { return is_constant() && value == constant_value; }
  Bit operator!() const { return {variable, !negated, !value}; }
  Bit unnegated() const { return negated ? !*this : *this; }
};

struct Num {
  uint32_t variable = 0;
  Fr value;
};

// A linear combination. A variable may occur in several terms until `merge` is called.
struct Lc {
  struct Entry {
    uint32_t variable;
    Fr coefficient;
  };

  Lc() = default;
  // NOLINTBEGIN(google-explicit-constructor): rows read best as plain arithmetic.
  Lc(const Fr& constant) : entries{{0, constant}} {}
  Lc(const Num& num) : entries{{num.variable, Fr::one()}} {}
  Lc(const Bit& bit) { add(bit, Fr::one()); }
  // NOLINTEND(google-explicit-constructor)

  void add(const Bit& bit, const Fr& coefficient);
  // Adds the other's terms without merging them, which suits a long sum that is merged only once.
  void append(const Lc& other);
  // Orders the terms by variable, adds up those of each, and drops zeros.
  void merge();

  std::vector<Entry> entries;
};

Lc operator+(Lc a, const Lc& b);
Lc operator-(Lc a, Lc b);
Lc operator*(Lc a, const Fr& factor);

// a b = c
struct Row {
  Lc a;
  Lc b;
  Lc c;
};

// Calls visit on every Bit and Num inside `wires`, which may nest ranges, pairs and tuples.
template <class Wires, class Visit>
void for_each_wire(Wires& wires, const Visit& visit) {
  if constexpr (requires { wires.variable; }) {
    visit(wires);
  } else if constexpr (requires { wires.begin(); }) {
    for (auto& inner : wires) for_each_wire(inner, visit);
  } else {
    std::apply([&](auto&... inner) { (for_each_wire(inner, visit), ...); }, wires);
  }
}

}  // namespace cuzk
