// A circuit of any size that has the features of the real ones: bits, wide and public variables,
// long rows, templates with constant and negated inputs, and variables that are missing from A or
// from B.
#pragma once

#include "r1cs/assigner.h"
#include "r1cs/recorder.h"
#include "support/random.h"

namespace cuzk {

// There are about 4 * items * steps rows.
struct ToyShape {
  size_t items;
  size_t steps;
};

template <class B>
std::pair<Bit, Num> toy_step(B& b, const Bit& flag, const Num& x, bool coin) {
  return b.repeated("toy step", std::tie(flag, x), [&] {
    const Bit fresh = b.bit(coin);
    b.enforce([&] { return Row{!fresh, fresh, {}}; });
    const Bit both = b.bit(flag.value && coin);
    b.enforce([&] { return Row{flag, fresh, both}; });
    const Fr three = Fr::from(3);
    const Num square = b.num((x.value * three + Fr::from(both.value ? 1 : 0)) * x.value);
    b.enforce([&] { return Row{Lc(x) * three + both, x, square}; });
    return std::pair(!both, b.settle(B::as_sum(square) + B::as_sum(x)));
  });
}

template <class B>
void synthesize_toy(B& builder, const ToyShape& shape, uint64_t seed) {
  const Num start = builder.publish(Fr::from(seed + 2));
  builder.parallel(shape.items, [&](B& b, size_t item) {
    Random random(seed * shape.items + item);
    // A row with many terms on each side.
    Lc many;
    Fr total;
    for (size_t i = 0; i < 4 + item % 3; ++i) {
      const Num term = b.num(Fr::from(random()));
      many = many + term;
      total += term.value;
    }
    const Num square = b.num(total * (total + start.value));
    b.enforce([&] { return Row{many, many + start, square}; });
    std::pair<Bit, Num> state(Bit::constant(item % 2 == 0), start);
    for (size_t step = 0; step < shape.steps; ++step) {
      state =
          toy_step(b, step % 3 == 1 ? !state.first : state.first, state.second, random() % 2 == 0);
    }
    const Num result = b.publish(state.second.value * state.second.value + Fr::from(item));
    const Num last = b.deferrable("toy end", state.second, [&] {
      const Num given = b.num(Fr::from(item));
      const Num defined = b.num(result.value);
      b.enforce([&] { return Row{state.second, state.second, defined - given}; });
      return defined;
    });
    b.enforce([&] { return Row{result, Fr::one(), last}; });
  });
}

inline Circuit toy_circuit(const ToyShape& shape) {
  Recorder recorder;
  synthesize_toy(recorder, shape, 0);
  return std::move(recorder).finish();
}

inline Witness toy_witness(const Circuit& circuit, const ToyShape& shape, uint64_t seed,
                           ThreadPool& pool, WitnessForm form = WitnessForm::kWhole) {
  return Assigner::run(
      circuit, pool, {}, [&](Assigner& b) { synthesize_toy(b, shape, seed); }, form);
}

}  // namespace cuzk
