#include "groth16/prepare/trapdoor.h"

#include "base/hash.h"
#include "math/curve.h"
#include "math/domain.h"

namespace cuzk {
namespace {

constexpr size_t kStep = size_t{1} << 14;

Fr secret(std::string_view name) {
  return fr_from_digest(sha256({as_bytes("cuzk insecure test key: "), as_bytes(name)}));
}

}  // namespace

Trapdoor::Trapdoor(const Circuit& circuit, ThreadPool& pool)
    : circuit_(circuit),
      pool_(pool),
      alpha_(secret("alpha")),
      beta_(secret("beta")),
      gamma_(secret("gamma")),
      delta_(secret("delta")),
      tau_(secret("tau")),
      vanishing_(tau_.power(circuit.domain()) - Fr::one()),
      basis_(lagrange_basis()),
      l_(columns(Side::kA)) {
  // L is (beta A + alpha B + C) / delta. Horner's rule computes it within one vector.
  const auto scale = [&](const Fr& factor) {
    pool.for_each_index(l_.size(), [&](size_t j) { l_[j] *= factor; });
  };
  scale(beta_ * alpha_.inverse());
  add_column_sums(circuit, Side::kB, basis_, l_, pool);
  scale(alpha_);
  add_column_sums(circuit, Side::kC, basis_, l_, pool);
  scale(delta_.inverse());
}

// At tau, row i's polynomial is (tau^n - 1) / (n (tau / root^i - 1)).
Buffer<Fr> Trapdoor::lagrange_basis() const {
  const Fr scale = Fr::from(circuit_.domain()) * vanishing_.inverse();
  Buffer<Fr> basis(circuit_.rows);
  fill_powers(basis, tau_ * scale, root_of_unity(circuit_.log_domain()).inverse(), pool_);
  pool_.for_ranges(basis.size(), kStep, [&](Range range) {
    const std::span<Fr> part(&basis[range.begin], range.size());
    for (Fr& value : part) value -= scale;
    invert_all(part);
  });
  return basis;
}

VerifyingKey Trapdoor::verifying_key() const {
  const auto g1 = [](const Fr& scalar) { return multiply(generator<Fp>(), scalar).to_affine(); };
  const auto g2 = [](const Fr& scalar) { return multiply(generator<Fp2>(), scalar).to_affine(); };
  VerifyingKey vk{g1(alpha_), g1(beta_), g2(beta_), g2(gamma_), g1(delta_), g2(delta_), {}};
  vk.ic.resize(circuit_.publics);
  const Fr factor = delta_ * gamma_.inverse();
  pool_.for_each(vk.ic.size(), [&](size_t j) { vk.ic[j] = g1(l_[j] * factor); });
  return vk;
}

void Trapdoor::h(size_t first, std::span<Fr> out) const {
  fill_powers(out, vanishing_ * delta_.inverse() * tau_.power(first), tau_, pool_);
}

Buffer<Fr> Trapdoor::columns(Side side) const {
  Buffer<Fr> sums(circuit_.variables());
  add_column_sums(circuit_, side, basis_, sums, pool_);
  return sums;
}

// Takes the same steps on scalars that `prepare_key` takes on points. The comment that opens
// prepare.cc derives them.
Trapdoor::Prepared Trapdoor::prepared(const RowShifts& shifts) const {
  const size_t n = circuit_.domain();
  const uint32_t log_n = circuit_.log_domain();
  const Domain domain(log_n, pool_);
  Prepared key{Buffer<Fr>(n), Buffer<Fr>(circuit_.variables())};
  Buffer<Fr> weights(n);
  Buffer<Fr> slope(n);

  h(0, std::span(weights).first(n - 1));
  const Fr over_n_squared = Fr::from(n).squared().inverse();
  pool_.for_each_index(n, [&](size_t k) {
    key.h[reverse_bits(negate_index(k, log_n), log_n)] = weights[k] * over_n_squared;
  });
  domain.evaluate(key.h, Fr::one());
  pool_.for_each_index(circuit_.privates,
                       [&](size_t j) { key.l[circuit_.publics + j] = l_[circuit_.publics + j]; });

  pool_.for_each_index(n, [&](size_t i) { weights[i] = -key.h[i]; });
  domain.differentiate(weights, /*transposed=*/true);
  add_column_sums(circuit_, Side::kC, weights, key.l, pool_);

  const Buffer<ShiftCode> codes = shifts.by_row(circuit_, pool_);
  const auto add_for_shift = [&](Side shifted, Side other) {
    pool_.for_each_index(n, [&](size_t i) {
      slope[i] = shift_of(codes[i], shifted);
      weights[i] = slope[i] * key.h[i];
    });
    domain.differentiate(weights, /*transposed=*/true);
    domain.differentiate(slope);
    pool_.for_each_index(n, [&](size_t i) { weights[i] += slope[i] * key.h[i]; });
    add_column_sums(circuit_, other, weights, key.l, pool_);
  };
  add_for_shift(Side::kA, Side::kB);
  if (!shifts.has_runs()) return key;
  for (size_t i = 0; i < circuit_.rows; ++i) {
    if (shift_index(codes[i], Side::kB) != 0) key.l[0] -= shift_of(codes[i], Side::kB) * weights[i];
  }
  add_for_shift(Side::kB, Side::kA);
  return key;
}

}  // namespace cuzk
