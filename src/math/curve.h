// Group operations that only the host needs. F is Fp for G1 and Fp2 for G2.
#pragma once

#include <optional>
#include <span>
#include <utility>

#include "math/point.h"

namespace cuzk {

template <class F>
Affine<F> generator();

// Returns scalar * point, in a time that does not depend on the scalar. The point must be in the
// subgroup.
template <class F>
Point<F> multiply(const Affine<F>& point, const Fr& scalar);

template <class F>
bool in_subgroup(const Affine<F>& point);

// The compressed form in proofs: x and flags, in 48 bytes for G1 and 96 for G2.
template <class F>
std::array<uint8_t, sizeof(F)> compress(const Affine<F>& point);
// Returns nothing unless the bytes encode a point of the subgroup.
template <class F>
std::optional<Affine<F>> decompress(std::span<const uint8_t, sizeof(F)> bytes);

// Whether the product of the pairings of the pairs is one.
bool pairings_cancel(std::span<const std::pair<G1Affine, G2Affine>> pairs);

}  // namespace cuzk
