// What gadgets pass to each other: variables with their values, and sums of variables.
//
// A gadget is a template over a builder B, which is the Recorder or the Assigner:
//   b.bit(value), b.num(value)   a new private variable, in no row yet
//   b.publish(value)             a new public variable
//   b.enforce(make_row)          a row; only the Recorder calls make_row
//   b.repeated(name, inputs, body)   body(), whose rows the Recorder records once for each name
//                                and pattern of inputs; they may use no other outside variable
//   b.deferrable(name, inputs, body)  likewise, and an outline leaves the values that its rows
//                                define to the backend. No bit or other such gadget may depend on
//                                them. Inside, if b.is_skipping(), b.skip(n) passes over n of them
//   b.parallel(count, body)      body(builder, i) for each i; items share no new variable
//   b.knows(num)                 whether its value means anything
//   B::Sum, B::as_sum, b.settle  a sum of variables, and a new variable that is equal to one
// Under the Recorder no value means anything, except those of constant bits.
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
  // Orders the terms by variable, adds up those of each, and drops zeros.
  void merge();

  std::vector<Entry> entries;
};

Lc operator+(Lc a, const Lc& b);
Lc operator-(Lc a, const Lc& b);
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
