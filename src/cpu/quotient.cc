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

}  // namespace

// On the coset g, X^n is the constant g^n. So interpolating a b there gives a b modulo X^n - g^n,
// which is c + (g^n - 1) h.
Buffer<Fr> quotient_coefficients(const Circuit& circuit, const Witness& witness, ThreadPool& pool,
                                 TaskContext& context) {
  Buffer<Fr> a = row_values(circuit, witness, Side::kA, pool, context);
  Buffer<Fr> b = row_values(circuit, witness, Side::kB, pool, context);
  const Stopwatch clock;
  const size_t n = circuit.domain();
  const Domain domain(circuit.log_domain(), pool);
  Buffer<Fr> c(n);
  pool.for_each_index(n, [&](size_t i) { c[i] = a[i] * b[i]; });
  for (Buffer<Fr>* values : {&a, &b, &c}) {
    domain.interpolate(*values, Fr::one());
    throw_if_stopped(context.stop);
    if (values != &c) domain.evaluate(*values, coset_shift());
    throw_if_stopped(context.stop);
  }
  pool.for_each_index(n, [&](size_t i) { a[i] *= b[i]; });
  domain.interpolate(a, coset_shift());
  const Fr scale = (coset_shift().power(n) - Fr::one()).inverse();
  pool.for_each_index(
      n, [&](size_t i) { b[reverse_bits(i, circuit.log_domain())] = (a[i] - c[i]) * scale; });
  context.times[Stage::kNtt] += clock.elapsed();
  return b;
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
