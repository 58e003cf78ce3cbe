#include "base/copy.h"

#include <emmintrin.h>

#include <algorithm>

namespace cuzk {

Stores stores_for_device() {
  return __builtin_cpu_is("intel") ? Stores::kUncached : Stores::kCached;
}

void copy_bytes(uint8_t* to, ByteView from, Stores stores) {
  constexpr size_t kStep = sizeof(__m128i);
  if (stores == Stores::kUncached && reinterpret_cast<uintptr_t>(to) % kStep == 0) {
#pragma GCC unroll 4
    for (; from.size() >= kStep; from = from.subspan(kStep), to += kStep) {
      _mm_stream_si128(reinterpret_cast<__m128i*>(to),
                       _mm_loadu_si128(reinterpret_cast<const __m128i*>(from.data())));
    }
    _mm_sfence();  // Such stores are not ordered with later ones otherwise.
  }
  std::ranges::copy(from, to);
}

}  // namespace cuzk
