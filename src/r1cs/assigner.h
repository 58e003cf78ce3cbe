// The builder that makes a Witness. wires.h describes what builders offer.
#pragma once

#include <map>
#include <mutex>
#include <stop_token>
#include <string_view>
#include <utility>

#include "base/error.h"
#include "base/thread_pool.h"
#include "r1cs/wires.h"
#include "r1cs/witness.h"

namespace cuzk {

class Assigner {
 public:
  static constexpr bool kKnowsValues = true;
  using Sum = Fr;

  // Calls synthesize(assigner) and returns the witness that it makes. `synthesize` must run the
  // same gadgets, in the same order, as when the circuit was recorded.
  template <class Synthesize>
  static Witness run(const Circuit& circuit, ThreadPool& pool, const std::stop_token& stop,
                     const Synthesize& synthesize, WitnessForm form = WitnessForm::kWhole) {
    Witness witness(circuit, form);
    witness.bits[0] = 1;
    KnownHashes hashes;
    Assigner assigner(circuit, witness, hashes, pool, stop, {});
    synthesize(assigner);
    assigner.finish_at(
        {static_cast<uint32_t>(circuit.publics), static_cast<uint32_t>(circuit.privates)});
    return witness;
  }

  Bit bit(bool value) {
    word_ |= static_cast<uint64_t>(value) << (variable_ % 64);
    return {next_variable(), false, value};
  }
  // Assigns the low `count` bits of `values` to the next variables, as that many calls of `bit`
  // would. `count` is from 1 to 64.
  void bits(uint64_t values, uint32_t count) {
    values &= ~uint64_t{0} >> (64 - count);
    const uint32_t room = 64 - variable_ % 64;
    word_ |= values << (64 - room);
    if (count >= room) {
      flush_word();
      word_ = values >> 1 >> (room - 1);
    }
    variable_ += count;
  }
  Num num(const Fr& value) {
    if (variable_ >= circuit_.variables()) fail_to_match();
    if (stored_.contains(variable_)) witness_.wide[wide_++] = value;
    return {next_variable(), value};
  }
  Num publish(const Fr& value) {
    if (public_ >= circuit_.publics) fail_to_match();
    witness_.wide[public_ - 1] = value;
    return {public_++, value};
  }

  template <class MakeRow>
  void enforce(const MakeRow& /*make_row*/) {}

  static const Sum& as_sum(const Num& num) { return num.value; }
  Num settle(const Sum& sum) { return num(sum); }

  template <class Inputs, class Body>
  auto repeated(std::string_view /*name*/, const Inputs& /*inputs*/, const Body& body) {
    return body();
  }

  template <class Inputs, class Body>
  auto deferrable(std::string_view /*name*/, const Inputs& /*inputs*/, const Body& body) {
    skipping_ = witness_.form == WitnessForm::kOutline;
    auto outputs = body();
    skipping_ = false;
    return outputs;
  }
  // Returns body(), which must make only numbers, return the last of them, and depend on nothing
  // but `tag` and the inputs' values. If this witness has had the same hash before, its numbers are
  // copied instead. Merkle paths meet towards their root, so over a third of a PoRep's hashes
  // repeat.
  Num hash(const Fr& tag, std::span<const Num> inputs, const std::function<Num()>& body);

  bool is_skipping() const { return skipping_; }
  // Passes over `count` variables whose values an outline leaves out. Returns the last of them,
  // without a value.
  Num skip(size_t count) {
    flush_shared_word();
    variable_ += count;
    return {variable_ - 1, {}};
  }
  bool knows(const Num& num) const { return stored_.contains(num.variable); }

  template <class Body>
  void parallel(size_t count, const Body& body) {
    const std::span<const Position> forks = start_section(count);
    pool_.for_each(count, [&](size_t i) {
      throw_if_stopped(stop_);
      Assigner item(circuit_, witness_, hashes_, pool_, stop_, forks[i]);
      body(item, i);
      item.finish_at(forks[i + 1]);
    });
    move_to(forks.back());
  }

 private:
  // Where in the witness's wide values each finished hash lies, by its tag and inputs.
  struct KnownHashes {
    std::mutex mutex;
    std::map<std::string, Range> places;
  };

  Assigner(const Circuit& circuit, Witness& witness, KnownHashes& hashes, ThreadPool& pool,
           const std::stop_token& stop, const Position& start);

  uint32_t next_variable() {
    if (variable_ % 64 == 63) flush_word();
    return variable_++;
  }
  // Items of a parallel section do not start on word boundaries, so an item may share its first
  // and its last word with others. `flush_word` is for a word that has been filled to its end.
  void flush_word() {
    const size_t index = variable_ / 64;
    if (index == first_word_ || index >= witness_.bits.size()) return flush_shared_word();
    if (word_ != 0) witness_.bits[index] |= std::exchange(word_, 0);
  }
  void flush_shared_word();
  void move_to(const Position& position);
  void finish_at(const Position& position);
  std::span<const Position> start_section(size_t count);
  [[noreturn]] static void fail_to_match();

  const Circuit& circuit_;
  Witness& witness_;
  KnownHashes& hashes_;
  const RankedSetView stored_;
  ThreadPool& pool_;
  const std::stop_token& stop_;
  uint64_t word_ = 0;  // The bits not yet stored in the witness's word that holds `variable_`.
  size_t first_word_ = 0;
  uint32_t variable_ = 0;
  uint32_t wide_ = 0;
  uint32_t public_ = 0;
  size_t forks_used_ = 0;
  bool skipping_ = false;
};

}  // namespace cuzk
