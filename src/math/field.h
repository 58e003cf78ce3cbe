// The fields of BLS12-381: Fr (scalars), Fp (coordinates in G1) and Fp2 (coordinates in G2).
#pragma once

#include <optional>
#include <span>
#include <string>

#include "base/bytes.h"
#include "base/host_device.h"
#include "math/field_arithmetic.h"

#ifdef __CUDACC__
#include "math/inversion.h"
#include "math/montgomery.h"
#endif

namespace cuzk {

template <size_t N>
CUZK_HD bool is_less(const std::array<uint32_t, N>& a, const std::array<uint32_t, N>& b) {
  bool less = false;
  for (size_t i = 0; i < N; ++i) less = a[i] == b[i] ? less : a[i] < b[i];
  return less;
}

// An element in Montgomery form, always fully reduced. All-zero bytes are zero.
template <class Traits>
struct alignas(16) PrimeField {
  using Words = typename Traits::Words;
  Words montgomery{};

  CUZK_HD static PrimeField one() { return {Traits::r()}; }
  CUZK_HD static PrimeField from(uint64_t value) {
    return from_integer({static_cast<uint32_t>(value), static_cast<uint32_t>(value >> 32)});
  }
  CUZK_HD static bool is_reduced(const Words& integer) {
    return is_less(integer, Traits::modulus());
  }
  // The integer must be reduced.
  CUZK_HD static PrimeField from_integer(const Words& integer) {
    return PrimeField{integer} * PrimeField{Traits::r_squared()};
  }

  CUZK_HD bool is_zero() const { return *this == PrimeField{}; }
  CUZK_HD friend bool operator==(const PrimeField& a, const PrimeField& b) {
    uint32_t difference = 0;
    for (size_t i = 0; i < Traits::kWords; ++i) difference |= a.montgomery[i] ^ b.montgomery[i];
    return difference == 0;
  }

#ifdef __CUDA_ARCH__
  using Gpu = Montgomery<Traits>;
  CUZK_HD PrimeField operator+(const PrimeField& b) const {
    return {Gpu::add(montgomery, b.montgomery)};
  }
  CUZK_HD PrimeField operator-(const PrimeField& b) const {
    return {Gpu::subtract(montgomery, b.montgomery)};
  }
  CUZK_HD PrimeField operator*(const PrimeField& b) const {
    return {Gpu::multiply(montgomery, b.montgomery)};
  }
  CUZK_HD PrimeField squared() const { return {Gpu::square(montgomery)}; }
  CUZK_HD static PrimeField dot(const PrimeField& a, const PrimeField& b, const PrimeField& c,
                                const PrimeField& d) {
    return {Gpu::dot(a.montgomery, b.montgomery, c.montgomery, d.montgomery)};
  }
  CUZK_HD Words to_integer() const {
    return Gpu::reduce(words::part<0, 2 * Traits::kWords>(montgomery));
  }
  CUZK_HD PrimeField inverse() const { return {Inversion<Traits>::invert(montgomery)}; }
#else
  using Host = typename Traits::Host;
  template <auto Operation, class... Operands>
  static PrimeField compute(const Operands&... operands) {
    PrimeField result;
    Operation(reinterpret_cast<Host*>(&result), reinterpret_cast<const Host*>(&operands)...);
    return result;
  }

  CUZK_HD PrimeField operator+(const PrimeField& b) const {
    return compute<Traits::kAdd>(*this, b);
  }
  CUZK_HD PrimeField operator-(const PrimeField& b) const {
    return compute<Traits::kSubtract>(*this, b);
  }
  CUZK_HD PrimeField operator*(const PrimeField& b) const {
    return compute<Traits::kMultiply>(*this, b);
  }
  CUZK_HD PrimeField squared() const { return compute<Traits::kSquare>(*this); }
  // a b + c d. A GPU reduces it once.
  CUZK_HD static PrimeField dot(const PrimeField& a, const PrimeField& b, const PrimeField& c,
                                const PrimeField& d) {
    return a * b + c * d;
  }
  CUZK_HD Words to_integer() const { return (*this * PrimeField{Words{1}}).montgomery; }
  // The inverse of zero is taken to be zero.
  CUZK_HD PrimeField inverse() const { return compute<Traits::kInvert>(*this); }
#endif

  CUZK_HD PrimeField operator-() const { return PrimeField{} - *this; }
  CUZK_HD PrimeField& operator+=(const PrimeField& b) { return *this = *this + b; }
  CUZK_HD PrimeField& operator-=(const PrimeField& b) { return *this = *this - b; }
  CUZK_HD PrimeField& operator*=(const PrimeField& b) { return *this = *this * b; }

  // Not constant-time.
  CUZK_HD_CALL PrimeField power(const uint32_t* exponent, size_t words) const {
    PrimeField result = one();
    for (size_t bit = 32 * words; bit-- > 0;) {
      result = result.squared();
      if ((exponent[bit / 32] >> (bit % 32) & 1) != 0) result *= *this;
    }
    return result;
  }
  CUZK_HD PrimeField power(uint32_t exponent) const { return power(&exponent, 1); }
};

using Fr = PrimeField<FrTraits>;
using Fp = PrimeField<FpTraits>;

// re + im u, where u^2 = -1.
struct Fp2 {
  Fp re;
  Fp im;

  CUZK_HD static Fp2 one() { return {Fp::one(), {}}; }
  CUZK_HD bool is_zero() const { return re.is_zero() && im.is_zero(); }
  CUZK_HD friend bool operator==(const Fp2& a, const Fp2& b) {
    return a.re == b.re && a.im == b.im;
  }
  CUZK_HD Fp2 operator+(const Fp2& b) const { return {re + b.re, im + b.im}; }
  CUZK_HD Fp2 operator-(const Fp2& b) const { return {re - b.re, im - b.im}; }
  CUZK_HD Fp2 operator-() const { return {-re, -im}; }
  CUZK_HD Fp2 squared() const { return {(re + im) * (re - im), (re + re) * im}; }
  CUZK_HD Fp2 inverse() const {
    const Fp over_norm = Fp::dot(re, re, im, im).inverse();
    return {re * over_norm, -im * over_norm};
  }

#ifdef __CUDA_ARCH__
  CUZK_HD Fp2 operator*(const Fp2& b) const {
    return from(Fp::Gpu::complex_product(parts(), b.parts()));
  }
  CUZK_HD static Fp2 dot(const Fp2& a, const Fp2& b, const Fp2& c, const Fp2& d) {
    return from(Fp::Gpu::complex_dot(a.parts(), b.parts(), c.parts(), d.parts()));
  }

 private:
  CUZK_HD Fp::Gpu::Complex parts() const { return {re.montgomery, im.montgomery}; }
  CUZK_HD static Fp2 from(const Fp::Gpu::Complex& parts) { return {{parts[0]}, {parts[1]}}; }
#else
  CUZK_HD Fp2 operator*(const Fp2& b) const {
    const Fp reals = re * b.re;
    const Fp imaginaries = im * b.im;
    return {reals - imaginaries, (re + im) * (b.re + b.im) - reals - imaginaries};
  }
  // a b + c d. A GPU reduces each part once.
  CUZK_HD static Fp2 dot(const Fp2& a, const Fp2& b, const Fp2& c, const Fp2& d) {
    return a * b + c * d;
  }
#endif
};

// Scalars travel as 32 little-endian bytes. Returns nothing unless they are below the modulus.
std::optional<Fr> fr_from_bytes(const Bytes32& bytes);
// The low 254 bits, which is how Filecoin turns a digest into a scalar.
Fr fr_from_digest(Bytes32 digest);
Bytes32 to_bytes(const Fr& value);
// Returns 64 hexadecimal digits, the most significant first.
std::string to_hex(const Fr& value);
// Uniform among the non-zero scalars, from the system's generator.
Fr random_nonzero_fr();

// Replaces each value, none of which may be zero, by its inverse.
void invert_all(std::span<Fr> values);

}  // namespace cuzk
