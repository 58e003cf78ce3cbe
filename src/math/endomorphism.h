// The map (x, y) -> (beta x, y), where beta is a cube root of one in Fp. On G1 and G2 it equals
// multiplication by lambda, a cube root of one in Fr, and it costs one product in Fp or two.
#pragma once

#include "math/point.h"

namespace cuzk {

// z^2 - 1, where z is the parameter of BLS12-381. The order of the groups is lambda^2 + lambda + 1.
constexpr std::array<uint32_t, 4> lambda() {
  return {0xffffffff, 0x00000000, 0x0001a402, 0xac45a401};
}

// The root that belongs to lambda in G1.
CUZK_HD Fp beta() {
  return {{0x8671f071, 0xcd03c9e4, 0x1fcda5d2, 0x5dab2246, 0xd3851b95, 0x587042af, 0x01bacb9e,
           0x8eb60ebe, 0x83d050d2, 0x03f97d6e, 0x54638741, 0x18f02065}};
}

// The square of beta. It belongs to lambda^2 in G1, and to lambda in G2.
CUZK_HD Fp other_beta() { return -(beta() + Fp::one()); }

CUZK_HD G2 times_lambda(G2 point) {
  const Fp root = other_beta();
  point.x = {point.x.re * root, point.x.im * root};
  return point;
}

}  // namespace cuzk
