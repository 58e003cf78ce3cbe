// The cards that operators own, by their makers' figures: multiprocessors, boost clock, memory
// bandwidth and what the link carries in practice. Of these only the H100 has been measured.
#pragma once

#include <array>
#include <string_view>

#include "cuda/runtime/profile.h"

namespace cuzk::gpu {

struct KnownCard {
  std::string_view name;
  uint32_t multiprocessors;
  double gigahertz;
  double memory_gb_a_second;
  double link_gb_a_second;
  size_t memory_gib;

  CardProfile profile() const {
    return CardProfile::nominal(multiprocessors, gigahertz * 1e9, memory_gb_a_second * 1e9,
                                link_gb_a_second * 1e9);
  }
};

inline constexpr std::array<KnownCard, 13> kKnownCards = {{
    {"H100", 132, 1.98, 3350, 45, 80},
    {"A100", 108, 1.41, 1555, 24, 40},
    {"2080Ti", 68, 1.545, 616, 12, 11},
    {"3080", 68, 1.71, 760, 24, 10},
    {"3090", 82, 1.695, 936, 24, 24},
    {"A4000", 48, 1.56, 448, 24, 16},
    {"A5000", 64, 1.695, 768, 24, 24},
    {"A6000", 84, 1.8, 768, 24, 48},
    {"4090", 128, 2.52, 1008, 24, 24},
    {"L4", 58, 2.04, 300, 24, 24},
    {"L40S", 142, 2.52, 864, 24, 48},
    {"5070Ti", 70, 2.45, 896, 45, 16},
    {"5090", 170, 2.41, 1792, 45, 32},
}};

}  // namespace cuzk::gpu
