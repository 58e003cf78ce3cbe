// Inversion modulo a prime by Bernstein and Yang's division steps ("Fast constant-time gcd
// computation and modular inversion"), thirty at a time. On a GPU it costs about as much as thirty
// products, where Fermat's theorem takes 570. It stops when it is done, so it is not constant-time.
#pragma once

#include "math/words.h"

namespace cuzk {

template <class Traits>
class Inversion {
 public:
  using Words = words::Words<Traits::kWords>;

  // The argument and the result are in Montgomery form. The result for zero is zero.
  CUZK_HD_CALL static Words invert(Words value) {
    constexpr Limbs kModulus = to_limbs(Traits::modulus());
    // Throughout, f = d value / R^2 and g = e value / R^2, and d and e are within (-2p, p).
    Limbs f = kModulus;
    Limbs g = to_limbs(value);
    Limbs d{};
    Limbs e = to_limbs(Traits::r_squared());
    for (int32_t delta = 1; !is_zero(g);) {
      const Matrix step = divide(delta, f[0], g[0]);
      const Limbs new_f = combine<false>(step.u, f, step.v, g);
      g = combine<false>(step.q, f, step.r, g);
      f = new_f;
      const Limbs new_d = combine<true>(step.u, d, step.v, e);
      e = combine<true>(step.q, d, step.r, e);
      d = new_d;
    }
    // f has become 1 or -1.
    return to_words(lift(lift(d, f[kLimbs - 1] < 0), false));
  }

 private:
  static constexpr size_t kBits = 30;
  static constexpr size_t kLimbs = 32 * Traits::kWords / kBits + 1;
  static constexpr int32_t kMask = (1 << kBits) - 1;
  using Limbs = std::array<int32_t, kLimbs>;  // Only the top limb is signed.

  // (f, g) becomes (u f + v g, q f + r g) / 2^30.
  struct Matrix {
    int32_t u = 1, v = 0, q = 0, r = 1;
  };

  CUZK_HD static constexpr Limbs to_limbs(const Words& value) {
    return words::to_limbs<Limbs, kBits>(value);
  }

  CUZK_HD static Words to_words(const Limbs& limbs) {
    Words value{};
    CUZK_UNROLL
    for (size_t i = 0; i < value.size(); ++i) {
      const size_t limb = 32 * i / kBits;
      value[i] = static_cast<uint32_t>((int64_t{limbs[limb + 1]} << kBits | limbs[limb]) >>
                                       (32 * i % kBits));
    }
    return value;
  }

  CUZK_HD static bool is_zero(const Limbs& limbs) {
    int32_t any = 0;
    CUZK_UNROLL
    for (size_t i = 0; i < kLimbs; ++i) any |= limbs[i];
    return any == 0;
  }

  // Takes thirty division steps, which depend only on the low limbs of f and g, and returns their
  // matrix. `delta` holds twice the paper's delta, which starts at one half.
  CUZK_HD static Matrix divide(int32_t& delta, int32_t f, int32_t g) {
    Matrix m;
    for (size_t step = 0; step < kBits; ++step) {
      // If g is odd, add f to it, or subtract f if the two are to swap. On a swap, then add the new
      // g to f, which gives the old g. Masks take the place of branches.
      const int32_t odd = -(g & 1);
      const int32_t swap = odd & (-delta >> 31);
      g += ((f & odd) ^ swap) - swap;
      m.q += ((m.u & odd) ^ swap) - swap;
      m.r += ((m.v & odd) ^ swap) - swap;
      f += g & swap;
      m.u = 2 * (m.u + (m.q & swap));
      m.v = 2 * (m.v + (m.r & swap));
      delta = (delta ^ swap) - swap + 2;
      g >>= 1;
    }
    return m;
  }

  // Returns (s x + t y) / 2^30. The division is modulo the prime if Modular is set, and otherwise
  // exact.
  template <bool Modular>
  CUZK_HD static Limbs combine(int32_t s, const Limbs& x, int32_t t, const Limbs& y) {
    constexpr Limbs kModulus = to_limbs(Traits::modulus());
    int32_t multiple = 0;
    if (Modular) {
      multiple = (x[kLimbs - 1] < 0 ? s : 0) + (y[kLimbs - 1] < 0 ? t : 0);
      const auto low = static_cast<uint32_t>(int64_t{s} * x[0] + int64_t{t} * y[0]);
      multiple -= static_cast<int32_t>((multiple - low * Traits::kMinusInverse) & kMask);
    }
    Limbs result{};
    int64_t sum = 0;
    CUZK_UNROLL
    for (size_t i = 0; i < kLimbs; ++i) {
      sum += int64_t{s} * x[i] + int64_t{t} * y[i] + int64_t{multiple} * kModulus[i];
      if (i > 0) result[i - 1] = static_cast<int32_t>(sum) & kMask;
      sum >>= kBits;
    }
    result[kLimbs - 1] = static_cast<int32_t>(sum);
    return result;
  }

  // Adds the prime if x is negative, and then negates the result if `negate` is set.
  CUZK_HD static Limbs lift(Limbs x, bool negate) {
    constexpr Limbs kModulus = to_limbs(Traits::modulus());
    const bool add = x[kLimbs - 1] < 0;
    int32_t carry = 0;
    CUZK_UNROLL
    for (size_t i = 0; i < kLimbs; ++i) {
      const int32_t limb = x[i] + (add ? kModulus[i] : 0);
      carry += negate ? -limb : limb;
      x[i] = i + 1 < kLimbs ? carry & kMask : carry;
      carry >>= kBits;
    }
    return x;
  }
};

}  // namespace cuzk
