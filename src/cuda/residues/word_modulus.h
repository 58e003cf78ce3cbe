// Arithmetic modulo a number just below 2^32, in which any 32 bits will do for a residue.
#pragma once

#include <algorithm>

#include "math/words.h"

namespace cuzk::gpu {

// One modulus. 2^32 is equal to its gap, so a carry that is lost is put back by adding that.
struct WordModulus {
  uint32_t modulus;
  uint32_t gap;
  uint32_t minus_inverse;

  // The residue that is below the modulus.
  CUZK_HD uint32_t least(uint32_t a) const { return std::min(a + gap, a + 0); }

  // Either a or b must be at most the modulus, so that putting the carry back cannot carry.
  CUZK_HD uint32_t add(uint32_t a, uint32_t b) const {
#ifdef __CUDA_ARCH__
    asm("{.reg .u32 carry; .reg .pred lost;"
        "add.cc.u32 %0, %0, %1; addc.u32 carry, 0, 0; setp.ne.u32 lost, carry, 0;"
        "@lost add.u32 %0, %0, %2;}"
        : "+r"(a)
        : "r"(b), "r"(gap));
    return a;
#else
    return a + b + (a + b < a ? gap : 0);
#endif
  }

  // (high, low) += a b. Either b must be at most the modulus or `high` below it, for the same
  // reason.
  CUZK_HD void add_product(uint32_t& low, uint32_t& high, uint32_t a, uint32_t b) const {
#ifdef __CUDA_ARCH__
    // The last addition sets a carry that nothing reads. Otherwise it would become two
    // instructions.
    asm("{.reg .u32 carry; .reg .pred lost;"
        "mad.lo.cc.u32 %0, %2, %3, %0; madc.hi.cc.u32 %1, %2, %3, %1;"
        "addc.u32 carry, 0, 0; setp.ne.u32 lost, carry, 0; @lost add.cc.u32 %1, %1, %4;}"
        : "+r"(low), "+r"(high)
        : "r"(a), "r"(b), "r"(gap));
#else
    Chain chain;
    chain.add_product(low, high, a, b);
    if (chain.add(0, 0) != 0) high += gap;
#endif
  }

  // (high, low) / 2^32.
  CUZK_HD uint32_t divide(uint32_t low, uint32_t high) const {
    add_product(low, high, low * minus_inverse, modulus);
    return high;
  }

  // ((high, low) + a b) / 2^32, less the gap. `high` must be at least the gap. Both carries are put
  // back together at the end, which saves moving `high` to another register in between. With no
  // carry the sum is at least the gap, and with two it is more than that below 2^32.
  CUZK_HD uint32_t divide_sum(uint32_t low, uint32_t high, uint32_t a, uint32_t b) const {
#ifdef __CUDA_ARCH__
    uint32_t result;
    asm("{.reg .u32 carry, low, high, factor; .reg .pred first, second;"
        "mad.lo.cc.u32 low, %3, %4, %1; madc.hi.cc.u32 high, %3, %4, %2;"
        "addc.u32 carry, 0, 0; setp.ne.u32 first, carry, 0; mul.lo.u32 factor, low, %7;"
        "mad.lo.cc.u32 low, factor, %6, low; madc.hi.cc.u32 %0, factor, %6, high;"
        "addc.u32 carry, 0, 0; setp.ne.u32 second, carry, 0;"
        "@first add.u32 %0, %0, %5; @!second add.u32 %0, %0, %6;}"
        : "=&r"(result)
        : "r"(low), "r"(high), "r"(a), "r"(b), "r"(gap), "r"(modulus), "r"(minus_inverse));
    return result;
#else
    uint32_t carries = 0;
    for (const bool is_first : {true, false}) {
      Chain chain;
      chain.add_product(low, high, is_first ? a : low * minus_inverse, is_first ? b : modulus);
      carries += chain.add(0, 0);
    }
    return high + (carries - 1) * gap;
#endif
  }

  // low + high 2^16 + more 2^32. `low` and `high` are sums from a matrix, so they are below 2^30.
  // `more` is below 2^14, and the gap below 2^16.
  CUZK_HD uint32_t fold(uint32_t low, uint32_t high, uint32_t more) const {
    return add(high << 16, low + ((high >> 16) + more) * gap);
  }
};

// A sum of products of residues. It holds the gap times 2^32 too much, as divide_sum wants.
class ProductSum {
 public:
  CUZK_HD explicit ProductSum(const WordModulus& modulus) : modulus_(modulus) {}
  // `high` must have that gap added, and be below the modulus.
  CUZK_HD ProductSum(const WordModulus& modulus, uint32_t low, uint32_t high)
      : modulus_(modulus), low_(low), high_(high), is_empty_(false) {}

  // b must be at most the modulus, except in the last call, and in the first after a `high`.
  CUZK_HD void add(uint32_t a, uint32_t b) {
    if (has_last_ && is_empty_) {
      const uint64_t sum = uint64_t{a_} * b_ + (uint64_t{modulus_.gap} << 32);
      *this = ProductSum(modulus_, sum, sum >> 32);
    } else if (has_last_) {
      modulus_.add_product(low_, high_, a_, b_);
    }
    a_ = a;
    b_ = b;
    has_last_ = true;
  }

  // The sum of at least one product, over 2^32.
  CUZK_HD uint32_t divided() const {
    if (!is_empty_) return modulus_.divide_sum(low_, high_, a_, b_);
    const uint64_t product = uint64_t{a_} * b_;
    return modulus_.divide(product, product >> 32);
  }

 private:
  WordModulus modulus_;
  uint32_t low_ = 0;
  uint32_t high_ = 0;
  bool is_empty_ = true;
  // The last product waits here, since it is added in another way than the others.
  uint32_t a_ = 0;
  uint32_t b_ = 0;
  bool has_last_ = false;
};

}  // namespace cuzk::gpu
