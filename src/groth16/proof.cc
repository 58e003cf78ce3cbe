#include "groth16/proof.h"

#include <algorithm>

#include "math/curve.h"
#include "math/msm.h"

namespace cuzk {
namespace {

constexpr size_t kBAt = sizeof(Fp);
constexpr size_t kCAt = kBAt + sizeof(Fp2);

}  // namespace

// The sums give the proof whose blinding scalars r and s are zero, which does not need the key's
// vector B in G1. Rerandomizing it with two fresh scalars then gives it the distribution of an
// ordinary proof.
Proof assemble_proof(const VerifyingKey& vk, const Sums& sums, const G1& quotient) {
  const G1Affine a = (G1::from(vk.alpha_g1) + sums.a).to_affine();
  const G2Affine b = (G2::from(vk.beta_g2) + sums.b).to_affine();
  const Fr r1 = random_nonzero_fr();
  const Fr r2 = random_nonzero_fr();
  Proof proof;
  std::ranges::copy(compress(multiply(a, r1.inverse()).to_affine()), proof.begin());
  std::ranges::copy(compress((multiply(b, r1) + multiply(vk.delta_g2, r1 * r2)).to_affine()),
                    &proof[kBAt]);
  std::ranges::copy(compress((sums.l + quotient + multiply(a, r2)).to_affine()), &proof[kCAt]);
  return proof;
}

bool verify_proof(const VerifyingKey& vk, const Proof& proof, std::span<const Fr> public_inputs,
                  ThreadPool& pool) {
  return verify_proof(vk, proof, sum_public_inputs(vk, public_inputs, pool));
}

std::optional<G1Affine> sum_public_inputs(const VerifyingKey& vk, std::span<const Fr> public_inputs,
                                          ThreadPool& pool) {
  if (public_inputs.size() + 1 != vk.ic.size()) return std::nullopt;
  G1 sum = msm<Fp>(std::span(vk.ic).subspan(1), public_inputs, pool);
  sum += vk.ic[0];
  return sum.to_affine();
}

bool verify_proof(const VerifyingKey& vk, const Proof& proof,
                  const std::optional<G1Affine>& sum_of_inputs) {
  if (!sum_of_inputs) return false;
  const auto a = decompress<Fp>(std::span(proof).first<sizeof(Fp)>());
  const auto b = decompress<Fp2>(std::span(proof).subspan<kBAt, sizeof(Fp2)>());
  const auto c = decompress<Fp>(std::span(proof).last<sizeof(Fp)>());
  if (!a || !b || !c || a->is_identity() || b->is_identity() || c->is_identity()) return false;

  const std::array<std::pair<G1Affine, G2Affine>, 4> pairs = {
      {{-*a, *b}, {vk.alpha_g1, vk.beta_g2}, {*sum_of_inputs, vk.gamma_g2}, {*c, vk.delta_g2}}};
  return pairings_cancel(pairs);
}

}  // namespace cuzk
