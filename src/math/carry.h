// Chains of 32-bit additions. On a GPU the carry is the hardware's flag, so nothing else that
// carries may come between the links of a chain. Elsewhere it is emulated, for tests.
#pragma once

#include <cstdint>

#include "base/host_device.h"

namespace cuzk {

#ifdef __CUDACC__
static __constant__ uint32_t hidden_zero = 0;
#endif

// If the assembler sees a negation, it folds it into the products and splits each in two.
CUZK_HD uint32_t negate_unseen(uint32_t value) {
#ifdef __CUDA_ARCH__
  return hidden_zero - value;
#else
  return 0 - value;
#endif
}

// A chain either adds or subtracts. Its first link takes no carry in.
class Chain {
 public:
#ifdef __CUDA_ARCH__
  CUZK_HD uint32_t add(uint32_t a, uint32_t b) {
    if (is_first()) {
      asm volatile("add.cc.u32 %0, %0, %1;" : "+r"(a) : "r"(b));
    } else {
      asm volatile("addc.cc.u32 %0, %0, %1;" : "+r"(a) : "r"(b));
    }
    return a;
  }

  CUZK_HD uint32_t subtract(uint32_t a, uint32_t b) {
    if (is_first()) {
      asm volatile("sub.cc.u32 %0, %0, %1;" : "+r"(a) : "r"(b));
    } else {
      asm volatile("subc.cc.u32 %0, %0, %1;" : "+r"(a) : "r"(b));
    }
    return a;
  }

  // The assembler makes one instruction of each pair, if the two words stay a pair throughout.
  CUZK_HD void add_product(uint32_t& low, uint32_t& high, uint32_t a, uint32_t b) {
    if (is_first()) {
      asm volatile("mad.lo.cc.u32 %0, %2, %3, %0; madc.hi.cc.u32 %1, %2, %3, %1;"
                   : "+r"(low), "+r"(high)
                   : "r"(a), "r"(b));
    } else {
      asm volatile("madc.lo.cc.u32 %0, %2, %3, %0; madc.hi.cc.u32 %1, %2, %3, %1;"
                   : "+r"(low), "+r"(high)
                   : "r"(a), "r"(b));
    }
  }

 private:
  CUZK_HD bool is_first() {
    const bool was_first = first_;
    first_ = false;
    return was_first;
  }

  bool first_ = true;
#else
  CUZK_HD uint32_t add(uint32_t a, uint32_t b) { return keep(uint64_t{a} + b + carry_); }
  CUZK_HD uint32_t subtract(uint32_t a, uint32_t b) { return keep(uint64_t{a} - b - carry_); }

  // (high, low) += a b
  CUZK_HD void add_product(uint32_t& low, uint32_t& high, uint32_t a, uint32_t b) {
    const uint64_t product = uint64_t{a} * b;
    low = add(low, static_cast<uint32_t>(product));
    high = add(high, static_cast<uint32_t>(product >> 32));
  }

 private:
  CUZK_HD uint32_t keep(uint64_t result) {
    carry_ = result >> 32 & 1;
    return static_cast<uint32_t>(result);
  }

  uint32_t carry_ = 0;
#endif
};

}  // namespace cuzk
