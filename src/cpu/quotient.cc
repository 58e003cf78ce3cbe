#include "cpu/quotient.h"

#include "base/error.h"
#include "math/domain.h"
#include "r1cs/rows.h"

namespace cuzk {
namespace {

Buffer<Fr> row_values(const Circuit& circuit, const Witness& witness, Side side, ThreadPool& pool,
                      TaskContext& context) {
  const Stopwatch clock;
  Buffer<Fr> values(circuit.domain());
  evaluate_rows(circuit, witness, side, values, pool);
  context.times[Stage::kRows] += clock.elapsed();
  throw_if_stopped(context.stop);
  return values;
}

// The values of a b, which are those of c if the witness satisfies the circuit.
Buffer<Fr> row_products(const Circuit& circuit, const Witness& witness, ThreadPool& pool,
                        TaskContext& context) {
  Buffer<Fr> values = row_values(circuit, witness, Side::kA, pool, context);
  const Stopwatch clock;
  const WitnessView view = witness.view(circuit);
  for_each_placement(circuit, pool, [&](const Placement& placement) {
    for (size_t row = 0; row < circuit.template_of(placement).rows(); ++row) {
      values[placement.first_row + row] *= row_value(circuit, view, placement, row, Side::kB);
    }
  });
  context.times[Stage::kRows] += clock.elapsed();
  return values;
}

}  // namespace

// On the coset g, X^n is the constant g^n. So interpolating a b there gives a b modulo X^n - g^n,
// which is c + (g^n - 1) h. The rows are evaluated again for c, which saves a third vector.
Buffer<Fr> quotient_coefficients(const Circuit& circuit, const Witness& witness, ThreadPool& pool,
                                 TaskContext& context) {
  const size_t n = circuit.domain();
  const Domain domain(circuit.log_domain(), pool);
  const auto timed = [&](const auto& work) {
    const Stopwatch clock;
    work();
    context.times[Stage::kNtt] += clock.elapsed();
    throw_if_stopped(context.stop);
  };
  const auto on_the_coset = [&](Side side) {
    Buffer<Fr> values = row_values(circuit, witness, side, pool, context);
    timed([&] { domain.interpolate(values, Fr::one()); });
    timed([&] { domain.evaluate(values, coset_shift()); });
    return values;
  };
  Buffer<Fr> ab = on_the_coset(Side::kA);
  {
    const Buffer<Fr> b = on_the_coset(Side::kB);
    timed([&] { pool.for_each_index(n, [&](size_t i) { ab[i] *= b[i]; }); });
  }
  timed([&] { domain.interpolate(ab, coset_shift()); });
  Buffer<Fr> c = row_products(circuit, witness, pool, context);
  timed([&] {
    domain.interpolate(c, Fr::one());
    const Fr scale = (coset_shift().power(n) - Fr::one()).inverse();
    pool.for_each_index(n, [&](size_t i) { ab[i] = (ab[i] - c[i]) * scale; });
    pool.for_each_index(n, [&](size_t i) { c[i] = ab[reverse_bits(i, circuit.log_domain())]; });
  });
  return c;
}

Buffer<Fr> quotient_by_row(const Circuit& circuit, const RowShifts& shifts, const Witness& witness,
                           ThreadPool& pool, TaskContext& context) {
  Buffer<Fr> a = row_values(circuit, witness, Side::kA, pool, context);
  Buffer<Fr> b = row_values(circuit, witness, Side::kB, pool, context);
  const Stopwatch clock;
  const size_t n = circuit.domain();
  const Domain domain(circuit.log_domain(), pool);
  const Buffer<ShiftCode> codes = shifts.by_row(circuit, pool);
  Buffer<Fr> slope(n);
  pool.for_each_index(n, [&](size_t i) {
    a[i] -= shift_of(codes[i], Side::kA);
    b[i] -= shift_of(codes[i], Side::kB);
    slope[i] = a[i];
  });
  domain.differentiate(slope);
  throw_if_stopped(context.stop);
  pool.for_each_index(n, [&](size_t i) { slope[i] *= b[i]; });
  domain.differentiate(b);
  pool.for_each_index(n, [&](size_t i) { slope[i] += a[i] * b[i]; });
  context.times[Stage::kNtt] += clock.elapsed();
  return slope;
}

}  // namespace cuzk
