// The builder that makes a Circuit. wires.h describes what builders offer.
#pragma once

#include <any>
#include <memory_resource>
#include <stop_token>
#include <string>
#include <unordered_map>

#include "r1cs/circuit.h"
#include "r1cs/wires.h"

namespace cuzk {

class Recorder {
 public:
  static constexpr bool kKnowsValues = false;
  using Sum = Lc;

  // If `use_templates` is false, every repeated gadget is recorded anew. Tests compare the two
  // ways.
  explicit Recorder(bool use_templates = true, std::stop_token stop = {});

  Bit bit(bool value) { return {++position_.privates, false, value}; }
  Num num(const Fr& value);
  Num publish(const Fr& value) { return {kPublic | position_.publics++, value}; }

  template <class MakeRow>
  void enforce(const MakeRow& make_row) {
    pending_.push_back(make_row());
  }

  static Sum as_sum(const Num& num) { return num; }
  Num settle(const Sum& sum);

  static bool knows(const Num& /*num*/) { return false; }

  template <class Inputs, class Body>
  auto deferrable(std::string_view name, const Inputs& inputs, const Body& body) {
    return repeated(name, inputs, body, /*may_defer=*/true);
  }

  template <class Inputs, class Body>
  auto repeated(std::string_view name, const Inputs& inputs, const Body& body,
                bool may_defer = false) {
    using Outputs = decltype(body());
    if (!use_templates_ || in_template_) return body();
    place_pending_rows();
    Call call(name);
    for_each_wire(inputs, [&](const auto& wire) { add_input(call, wire); });

    Known& known = known_[call.signature];
    if (known.outputs.has_value()) {
      Outputs outputs = std::any_cast<const Outputs&>(known.outputs);
      const Slots slots = place_again(known, call);
      for_each_wire(outputs, [&](auto& wire) { wire.variable = slots[wire.variable]; });
      return outputs;
    }
    start_template(known);
    Outputs outputs = body();
    Outputs in_slots = outputs;
    for_each_wire(in_slots, [&](auto& wire) { wire.variable = slot_of(call, wire.variable); });
    known.outputs = std::move(in_slots);
    finish_template(known, call, may_defer);
    return outputs;
  }

  template <class Body>
  void parallel(size_t count, const Body& body) {
    for (size_t i = 0; i < count; ++i) {
      circuit_.forks.push_back(position_);
      body(*this, i);
    }
    circuit_.forks.push_back(position_);
  }

  Circuit finish() &&;

 private:
  // Variables get their final numbers only in `finish`, when the count of public ones is known.
  // Until then the private variables count from 1, and the public ones other than the constant
  // carry this flag.
  static constexpr uint32_t kPublic = 1U << 31;

  // The inputs of one placement.
  struct Call {
    explicit Call(std::string_view name);
    uint32_t bind(uint32_t variable);

    // The gadget's name, and everything about its inputs that can change its rows.
    std::string signature;
    std::vector<uint32_t> bindings;
    std::pmr::monotonic_buffer_resource memory;  // A PoRep binds millions of variables.
    std::pmr::unordered_map<uint32_t, uint32_t> slots{&memory};
  };

  // A repeated gadget that has been recorded as a template, and can be placed again.
  struct Known {
    uint32_t template_index = 0;
    Position start;    // Where its first placement starts.
    std::any outputs;  // The gadget's outputs, with slots in the place of variables.
    Bitmap wide;       // Which of its own variables are wide.
    Bitmap in_outline;
  };

  struct LowWords {
    size_t operator()(const Fr& x) const { return size_t{x.montgomery[1]} << 32 | x.montgomery[0]; }
  };

  static void add_input(Call& call, const Bit& bit);
  static void add_input(Call& call, const Num& num);
  bool is_own(uint32_t variable) const;
  uint32_t slot_of(const Call& call, uint32_t variable) const;
  uint32_t coefficient_index(const Fr& coefficient);

  void start_template(Known& known);
  void finish_template(Known& known, const Call& call, bool may_defer);
  Slots place_again(const Known& known, const Call& call);
  void place_pending_rows();
  uint32_t add_template(const Call& call);
  void place(uint32_t template_index, const Call& call);
  RankedSet variables_in(Side side) const;

  bool use_templates_;
  std::stop_token stop_;
  bool in_template_ = false;
  Position position_;
  uint32_t placed_privates_ = 0;  // Later private variables belong to the pending rows.
  std::vector<Row> pending_;
  Bitmap wide_;  // Bit i is for the private variable that now has the number i + 1.
  Bitmap in_outline_;
  std::unordered_map<Fr, uint32_t, LowWords> coefficient_indices_;
  std::unordered_map<std::string, Known> known_;
  Circuit circuit_;
};

}  // namespace cuzk
