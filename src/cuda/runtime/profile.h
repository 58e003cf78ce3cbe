// What a card can do in a second. Planners know a card by this alone, so a test can ask what they
// would do on a card that it does not have.
#pragma once

#include <array>
#include <cmath>
#include <cstdint>

#include "base/error.h"
#include "cuda/runtime/device.h"

namespace cuzk::gpu {

// How the coordinates of points are multiplied while buckets are filled. Both give the same sums.
enum class Arithmetic : uint8_t {
  kMontgomery,  // On the integer units alone.
  kResidues,    // With the reductions on the tensor cores.
};

inline const char* name_of(Arithmetic arithmetic) {
  return arithmetic == Arithmetic::kResidues ? "residues" : "Montgomery form";
}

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

  // How many times as fast the card adds points as residues. It is zero until it has been measured.
  double residue_gain(bool in_g2) const {
    const double plain = in_g2 ? g2_additions : g1_additions;
    return plain == 0 ? 0 : (in_g2 ? g2_residue_additions : g1_residue_additions) / plain;
  }
  // A smaller gain may be an error of the measurement.
  Arithmetic arithmetic(bool in_g2) const {
    return residue_gain(in_g2) > 1.05 ? Arithmetic::kResidues : Arithmetic::kMontgomery;
  }

  uint32_t multiprocessors = 1;
  double products = 0;         // In Fp.
  double streamed_bytes = 0;   // Of the card's memory, read or written in order.
  double scattered_bytes = 0;  // Of points of G1, read from random places.
  double link_bytes = 0;       // From pinned host memory to the card.
  // Of points to short runs' sums, in each arithmetic.
  double g1_additions = 0;
  double g1_residue_additions = 0;
  double g2_additions = 0;
  double g2_residue_additions = 0;
};

// All of a profile's rates.
inline constexpr std::array kCardRates = {
    &CardProfile::products,        &CardProfile::streamed_bytes,
    &CardProfile::scattered_bytes, &CardProfile::link_bytes,
    &CardProfile::g1_additions,    &CardProfile::g1_residue_additions,
    &CardProfile::g2_additions,    &CardProfile::g2_residue_additions};

inline std::string describe(const CardProfile& card) {
  const auto billions = [](double rate) { return std::round(rate / 1e8) / 10; };
  const auto additions = [&](bool in_g2) {
    if (card.residue_gain(in_g2) == 0) return std::string();
    return concat(in_g2 ? "; G2" : "; G1", " adds in ", name_of(card.arithmetic(in_g2)),
                  " (residues have ", std::round(100 * card.residue_gain(in_g2)) / 100,
                  " times the speed)");
  };
  return concat(card.multiprocessors, " multiprocessors, ", billions(card.products),
                " G products/s; memory ", std::round(card.streamed_bytes / 1e9),
                " GB/s in order and ", std::round(card.scattered_bytes / 1e9),
                " GB/s scattered; link ", billions(card.link_bytes), " GB/s", additions(false),
                additions(true));
}

}  // namespace cuzk::gpu
