#include "r1cs/recorder.h"

#include "base/error.h"

namespace cuzk {
namespace {

// Computes Template::defines.
std::vector<uint32_t> find_definitions(const Template& shape) {
  std::vector<uint32_t> defines(shape.rows());
  Bitmap seen;
  for (size_t row = 0; row < shape.rows(); ++row) {
    for (const Side side : kSides) {
      for (const Term& term : shape.side(row, side)) {
        const bool is_new = term.slot >= shape.inputs && !seen.contains(term.slot);
        if (is_new && side == Side::kC && term.wide != 0 && term.coefficient <= kMinusOne) {
          defines[row] = term.slot;  // If there are several, the one that was made last wins.
        }
        seen.insert(term.slot);
      }
    }
  }
  return defines;
}

}  // namespace

Recorder::Call::Call(std::string_view name) : signature(name) {
  signature += '\0';
  bind(0);
}

uint32_t Recorder::Call::bind(uint32_t variable) {
  const auto [entry, is_new] = slots.try_emplace(variable, bindings.size());
  if (is_new) bindings.push_back(variable);
  return entry->second;
}

Recorder::Recorder(bool use_templates, std::stop_token stop)
    : use_templates_(use_templates), stop_(std::move(stop)) {
  coefficient_index(Fr::one());
  coefficient_index(-Fr::one());
}

Num Recorder::num(const Fr& value) {
  wide_.insert(position_.privates);
  if (!in_template_) in_outline_.insert(position_.privates);
  return {++position_.privates, value};
}

Num Recorder::settle(const Sum& sum) {
  const Num result = num({});
  pending_.push_back({sum, Fr::one(), result});
  return result;
}

void Recorder::add_input(Call& call, const Bit& bit) {
  call.signature += as_text(little_endian(call.bind(bit.variable) << 2 | (bit.negated ? 1 : 0)));
}

void Recorder::add_input(Call& call, const Num& num) {
  call.signature += as_text(little_endian(call.bind(num.variable) << 2 | 2));
}

bool Recorder::is_own(uint32_t variable) const {
  return variable > placed_privates_ && variable < kPublic;
}

uint32_t Recorder::slot_of(const Call& call, uint32_t variable) const {
  if (is_own(variable)) return call.bindings.size() + (variable - placed_privates_ - 1);
  const auto slot = call.slots.find(variable);
  require(slot != call.slots.end(), ErrorCode::kInternal,
          "a repeated gadget uses a variable that is not among its inputs");
  return slot->second;
}

uint32_t Recorder::coefficient_index(const Fr& coefficient) {
  const auto [entry, is_new] =
      coefficient_indices_.try_emplace(coefficient, circuit_.coefficients.size());
  if (is_new) circuit_.coefficients.push_back(coefficient);
  return entry->second;
}

void Recorder::start_template(Known& known) {
  in_template_ = true;
  known.start = position_;
}

void Recorder::finish_template(Known& known, const Call& call, bool may_defer) {
  in_template_ = false;
  require(position_.publics == known.start.publics, ErrorCode::kInternal,
          "a repeated gadget cannot make a public variable");
  known.template_index = add_template(call);
  Template& shape = circuit_.templates.back();
  if (may_defer) shape.defines = find_definitions(shape);
  Bitmap defined;
  for (const uint32_t slot : shape.defines) defined.insert(slot);
  for (uint32_t i = 0; i < shape.variables; ++i) {
    if (!wide_.contains(known.start.privates + i)) continue;
    known.wide.insert(i);
    if (!defined.contains(shape.inputs + i)) known.in_outline.insert(i);
  }
  in_outline_.insert_all(known.in_outline, known.start.privates);
  place(known.template_index, call);
}

Slots Recorder::place_again(const Known& known, const Call& call) {
  wide_.insert_all(known.wide, position_.privates);
  in_outline_.insert_all(known.in_outline, position_.privates);
  position_.privates += circuit_.templates[known.template_index].variables;
  place(known.template_index, call);
  return circuit_.slots_of(circuit_.placements.back());
}

// Rows outside any repeated gadget become a template that is placed once.
void Recorder::place_pending_rows() {
  if (pending_.empty() && placed_privates_ == position_.privates) return;
  Call call("");
  for (const Row& row : pending_) {
    for (const Lc* side : {&row.a, &row.b, &row.c}) {
      for (const Lc::Entry& entry : side->entries) {
        if (!is_own(entry.variable)) call.bind(entry.variable);
      }
    }
  }
  place(add_template(call), call);
}

uint32_t Recorder::add_template(const Call& call) {
  Template result;
  result.inputs = call.bindings.size();
  result.variables = position_.privates - placed_privates_;
  for (Row& row : pending_) {
    for (Lc* side : {&row.a, &row.b, &row.c}) {
      side->merge();
      for (const auto& [variable, coefficient] : side->entries) {
        const bool wide = variable >= kPublic || (variable != 0 && wide_.contains(variable - 1));
        result.terms.push_back({slot_of(call, variable), coefficient_index(coefficient), wide});
      }
      result.starts.push_back(result.terms.size());
    }
  }
  pending_.clear();
  circuit_.templates.push_back(std::move(result));
  return circuit_.templates.size() - 1;
}

void Recorder::place(uint32_t template_index, const Call& call) {
  throw_if_stopped(stop_);
  circuit_.placements.push_back({template_index, static_cast<uint32_t>(circuit_.rows),
                                 placed_privates_ + 1,
                                 static_cast<uint32_t>(circuit_.bindings.size())});
  circuit_.bindings.insert(circuit_.bindings.end(), call.bindings.begin(), call.bindings.end());
  circuit_.rows += circuit_.templates[template_index].rows();
  placed_privates_ = position_.privates;
}

RankedSet Recorder::variables_in(Side side) const {
  std::vector<Bitmap> inputs(circuit_.templates.size());
  std::vector<Bitmap> own(circuit_.templates.size());
  for (size_t t = 0; t < circuit_.templates.size(); ++t) {
    const Template& shape = circuit_.templates[t];
    for (size_t row = 0; row < shape.rows(); ++row) {
      for (const Term& term : shape.side(row, side)) {
        if (term.slot < shape.inputs) {
          inputs[t].insert(term.slot);
        } else {
          own[t].insert(term.slot - shape.inputs);
        }
      }
    }
  }
  Bitmap members;
  for (const Placement& placement : circuit_.placements) {
    const Slots slots = circuit_.slots_of(placement);
    members.insert_all(own[placement.template_index], placement.first_variable);
    for (uint32_t slot = 0; slot < slots.inputs; ++slot) {
      if (inputs[placement.template_index].contains(slot)) members.insert(slots[slot]);
    }
  }
  return {std::move(members), circuit_.variables()};
}

Circuit Recorder::finish() && {
  const uint32_t publics = position_.publics;
  pending_.push_back({Fr::one(), {}, {}});
  for (uint32_t j = 1; j < publics; ++j) pending_.push_back({Num{kPublic | j, {}}, {}, {}});
  place_pending_rows();

  circuit_.publics = publics;
  circuit_.privates = position_.privates;
  for (Placement& placement : circuit_.placements) placement.first_variable += publics - 1;
  for (uint32_t& variable : circuit_.bindings) {
    if (variable != 0) variable = variable >= kPublic ? variable - kPublic : variable + publics - 1;
  }
  const auto with_publics = [&](const Bitmap& privates) {
    Bitmap all;
    for (uint32_t j = 1; j < publics; ++j) all.insert(j);
    all.insert_all(privates, publics);
    return RankedSet(std::move(all), circuit_.variables());
  };
  circuit_.wide = with_publics(wide_);
  circuit_.in_outline = with_publics(in_outline_);
  circuit_.in_a = variables_in(Side::kA);
  circuit_.in_b = variables_in(Side::kB);
  return std::move(circuit_);
}

}  // namespace cuzk
