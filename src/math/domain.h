// The 2^k-th roots of unity in Fr, and transforms over them on the CPU.
//
// Values of a polynomial are in natural order: entry i is its value at shift * root^i.
// Coefficients are in bit-reversed order, so that no transform has to permute.
#pragma once

#include <span>

#include "base/buffer.h"
#include "base/thread_pool.h"
#include "math/field.h"

namespace cuzk {

// The low `bits` bits of `value`, reversed.
CUZK_HD uint32_t reverse_bits(uint32_t value, uint32_t bits) {
#ifdef __CUDA_ARCH__
  value = __brev(value);
#else
  value = __builtin_bswap32(value);
  value = (value & 0x0f0f0f0f) << 4 | (value >> 4 & 0x0f0f0f0f);
  value = (value & 0x33333333) << 2 | (value >> 2 & 0x33333333);
  value = (value & 0x55555555) << 1 | (value >> 1 & 0x55555555);
#endif
  return bits == 0 ? 0 : value >> (32 - bits);
}

// Returns -index modulo 2^bits.
CUZK_HD uint32_t negate_index(uint32_t index, uint32_t bits) {
  return (0 - index) & ((1U << bits) - 1);
}

// The root of order 2^log_size that the published keys use: 7^((r - 1) / 2^log_size).
Fr root_of_unity(uint32_t log_size);

// 7 generates the multiplicative group of Fr, so the domain times 7 is disjoint from the domain.
inline Fr coset_shift() { return Fr::from(7); }

// Sets out[i] to first * ratio^i.
void fill_powers(std::span<Fr> out, const Fr& first, const Fr& ratio, ThreadPool& pool);

class Domain {
 public:
  Domain(uint32_t log_size, ThreadPool& pool);

  size_t size() const { return size_t{1} << log_size_; }

  // Turns coefficients into values on the domain times `shift`.
  void evaluate(std::span<Fr> data, const Fr& shift) const;
  // The inverse of evaluate.
  void interpolate(std::span<Fr> data, const Fr& shift) const;
  // Turns the values of f on the domain into those of X f'(X), or applies that map's transpose.
  void differentiate(std::span<Fr> data, bool transposed = false) const;

 private:
  // Block b of every stage has the same factor: the product of the roots of order 2^(j + 2), over
  // the bits j that are set in b. Two short tables hold those of its low and of its high bits.
  struct Twiddles {
    Twiddles(uint32_t log_size, bool inverted);
    Fr of_block(size_t block) const;

    std::vector<Fr> low;
    std::vector<Fr> high;
  };

  template <bool Forward>
  void transform(std::span<Fr> data) const;
  template <bool Forward>
  void pass(std::span<Fr> data, Range stages) const;
  void scale_coefficients(std::span<Fr> data, const Fr& first, const Fr& ratio) const;

  uint32_t log_size_;
  ThreadPool& pool_;
  Twiddles forward_;
  Twiddles inverse_;
};

}  // namespace cuzk
