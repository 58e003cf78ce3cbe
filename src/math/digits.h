// Signed digits of a scalar, by Booth's recoding: a window takes the top bit of the window below as
// a carry, and counts its own top bit as negative. Each digit depends on its own bits alone.
#pragma once

#include <cstddef>
#include <cstdint>

#include "base/host_device.h"

namespace cuzk {

// The digit of bits [offset, offset + width) of a 256-bit integer, from -2^(width-1) to
// 2^(width-1). The sum of digit * 2^offset is the integer, provided that the top bit of the last
// window is zero. word(i) gives the integer's i-th 32 bits; `width` is at most 30.
template <class Word>
CUZK_HD int32_t signed_digit(Word word, uint32_t offset, uint32_t width) {
  uint64_t bits = 0;  // The carry, then the window.
  if (offset == 0) {
    bits = uint64_t{word(0)} << 1;
  } else {
    const uint32_t index = (offset - 1) / 32;
    const uint32_t shift = (offset - 1) % 32;
    bits = word(index);
    if (shift + width >= 32 && index < 7) bits |= uint64_t{word(index + 1)} << 32;
    bits >>= shift;
  }
  const auto field = static_cast<uint32_t>(bits) & ((2U << width) - 1);
  return static_cast<int32_t>((field + 1) >> 1) - static_cast<int32_t>(field & 1U << width);
}

}  // namespace cuzk
