#include "math/curve.h"

#include <vector>

#include "math/blst_group.h"

namespace cuzk {

template <class F>
Affine<F> generator() {
  return std::bit_cast<Affine<F>>(*Blst<F>::kGenerator());
}

template <class F>
Point<F> multiply(const Affine<F>& point, const Fr& scalar) {
  typename Blst<F>::Jacobian result;
  Blst<F>::kFromAffine(&result, to_blst(&point));
  Blst<F>::kMultiply(&result, &result, to_bytes(scalar).data(), 255);
  return from_blst<F>(result);
}

template <class F>
bool in_subgroup(const Affine<F>& point) {
  return Blst<F>::kInSubgroup(to_blst(&point));
}

template <class F>
std::array<uint8_t, sizeof(F)> compress(const Affine<F>& point) {
  std::array<uint8_t, sizeof(F)> bytes{};
  Blst<F>::kCompress(bytes.data(), to_blst(&point));
  return bytes;
}

template <class F>
std::optional<Affine<F>> decompress(std::span<const uint8_t, sizeof(F)> bytes) {
  typename Blst<F>::Affine point;
  if (Blst<F>::kUncompress(&point, bytes.data()) != BLST_SUCCESS) return std::nullopt;
  if (!Blst<F>::kInSubgroup(&point)) return std::nullopt;
  return std::bit_cast<Affine<F>>(point);
}

bool pairings_cancel(std::span<const std::pair<G1Affine, G2Affine>> pairs) {
  std::vector<const blst_p1_affine*> in_g1;
  std::vector<const blst_p2_affine*> in_g2;
  for (const auto& [p, q] : pairs) {
    if (p.is_identity() || q.is_identity()) continue;
    in_g1.push_back(to_blst(&p));
    in_g2.push_back(to_blst(&q));
  }
  if (in_g1.empty()) return true;
  blst_fp12 product;
  blst_miller_loop_n(&product, in_g2.data(), in_g1.data(), in_g1.size());
  blst_final_exp(&product, &product);
  return blst_fp12_is_one(&product);
}

template G1Affine generator();
template G2Affine generator();
template G1 multiply(const G1Affine&, const Fr&);
template G2 multiply(const G2Affine&, const Fr&);
template bool in_subgroup(const G1Affine&);
template bool in_subgroup(const G2Affine&);
template std::array<uint8_t, sizeof(Fp)> compress(const G1Affine&);
template std::array<uint8_t, sizeof(Fp2)> compress(const G2Affine&);
template std::optional<G1Affine> decompress(std::span<const uint8_t, sizeof(Fp)>);
template std::optional<G2Affine> decompress(std::span<const uint8_t, sizeof(Fp2)>);

}  // namespace cuzk
