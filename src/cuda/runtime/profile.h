// What a card can do in a second. Planners know a card by this alone, so a test can ask what they
// would do on a card that it does not have.
#pragma once

#include <cmath>
#include <cstdint>

#include "base/error.h"
#include "cuda/runtime/device.h"

namespace cuzk::gpu {

struct CardProfile {
  // From the maker's figures. Each multiprocessor of every supported card multiplies 32 pairs of
  // words in a clock cycle. The shares of the makers' rates are those that an H100 reaches.
  static CardProfile nominal(uint32_t multiprocessors, double hertz, double memory_bytes_a_second,
                             double link_bytes_a_second = 12e9) {
    return {multiprocessors, multiprocessors * hertz * 32 / 306, 0.85 * memory_bytes_a_second,
            0.45 * memory_bytes_a_second, link_bytes_a_second};
  }
  static CardProfile nominal(const Card& card) {
    return nominal(card.multiprocessors, card.hertz, card.memory_bytes_a_second);
  }

  uint32_t multiprocessors = 1;
  double products = 0;         // In Fp.
  double streamed_bytes = 0;   // Of the card's memory, read or written in order.
  double scattered_bytes = 0;  // Of points of G1, read from random places.
  double link_bytes = 0;       // From pinned host memory to the card.
};

inline std::string describe(const CardProfile& card) {
  const auto billions = [](double rate) { return std::round(rate / 1e8) / 10; };
  return concat(card.multiprocessors, " multiprocessors, ", billions(card.products),
                " G products/s; memory ", std::round(card.streamed_bytes / 1e9),
                " GB/s in order and ", std::round(card.scattered_bytes / 1e9),
                " GB/s scattered; link ", billions(card.link_bytes), " GB/s");
}

}  // namespace cuzk::gpu
