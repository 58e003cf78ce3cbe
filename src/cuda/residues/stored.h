// A key's coordinates as they are stored for a card that adds as residues.
//
// The twelve words of a coordinate are then N's residues of the integer that is its Montgomery
// form. From those an addition gets M's residues for about half of what it takes to get all from
// the integer. Zero stays zero, so the identity and equal points look the same in both forms.
#pragma once

#include "cuda/residues/word_modulus.h"
#include "cuda/runtime/profile.h"
#include "math/field.h"
#include "math/montgomery.h"

namespace cuzk::gpu {

struct StoredResidues {
  static constexpr size_t kWords = FpTraits::kWords;

  // Lane t of a quad reads the words t, 4 + t and 8 + t, and has three neighbouring moduli.
  static constexpr size_t modulus_of(size_t word) { return word % 4 * 3 + word / 4; }

  CUZK_HD Fp from_montgomery(const Fp& value) const {
    Fp stored;
    CUZK_UNROLL
    for (size_t i = 0; i < kWords; ++i) {
      ProductSum sum(moduli[i]);
      CUZK_UNROLL
      for (size_t k = 0; k < kWords; ++k) sum.add(value.montgomery[k], word_weights[i][k]);
      stored.montgomery[i] = moduli[i].least(sum.divided());
    }
    return stored;
  }

  // By the Chinese remainder theorem. The integer is below N / 9, so the shares' fractions add up
  // to just above the number of times that N must be taken off.
  CUZK_HD Fp to_montgomery(const Fp& stored) const {
    Fp sum{};
    uint64_t fractions = uint64_t{1} << 31;
    CUZK_NO_UNROLL
    for (size_t i = 0; i <= kWords; ++i) {
      auto share = static_cast<uint32_t>(fractions >> 32);
      if (i < kWords) {
        ProductSum product(moduli[i]);
        product.add(stored.montgomery[i], to_share[i]);
        fractions += share = product.divided();
      }
      sum += Fp{Montgomery<FpTraits>::multiply_by_word(share_weights[i], share)};
    }
    return sum;
  }

  // The result stands for a negative integer, so only an addition can take it.
  CUZK_HD Fp negated(Fp stored) const {
    CUZK_UNROLL
    for (size_t i = 0; i < kWords; ++i) {
      stored.montgomery[i] = moduli[i].modulus - stored.montgomery[i];
    }
    return stored;
  }

  // Each factor is times 2^32, which the product that it enters takes out again.
  std::array<WordModulus, kWords> moduli;
  std::array<Fp::Words, kWords> word_weights;
  Fp::Words to_share;
  std::array<Fp::Words, kWords + 1> share_weights;  // N over each modulus, and then -N, modulo p.
};

// Takes coordinates in Montgomery form to the form that this arithmetic adds, where they lie.
void store_for(Arithmetic arithmetic, const Stream& stream, std::span<Fp> coordinates);

template <class Point>
void store_for(Arithmetic arithmetic, const Stream& stream, Point* points, size_t count) {
  store_for(arithmetic, stream,
            {reinterpret_cast<Fp*>(points), count * sizeof(Point) / sizeof(Fp)});
}

}  // namespace cuzk::gpu
