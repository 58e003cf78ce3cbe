// Seeded scalars and points for tests and benchmarks.
#pragma once

#include <ostream>
#include <random>
#include <vector>

#include "math/curve.h"

namespace cuzk {

using Random = std::mt19937_64;

inline Fr random_fr(Random& random) {
  for (Fr::Words integer;;) {
    for (uint32_t& word : integer) word = static_cast<uint32_t>(random());
    if (Fr::is_reduced(integer)) return Fr{integer};
  }
}

inline std::vector<Fr> random_frs(Random& random, size_t count) {
  std::vector<Fr> values(count);
  for (Fr& value : values) value = random_fr(random);
  return values;
}

template <class F>
std::vector<Affine<F>> random_points(Random& random, size_t count) {
  Point<F> point = multiply(generator<F>(), random_fr(random));
  const Point<F> step = multiply(generator<F>(), random_fr(random));
  std::vector<Affine<F>> points(count);
  for (Affine<F>& next : points) next = (point += step).to_affine();
  return points;
}

inline void PrintTo(const Fr& value, std::ostream* out) { *out << to_hex(value); }

template <class F>
void PrintTo(const Point<F>& point, std::ostream* out) {
  *out << to_hex(compress(point.to_affine()));
}

}  // namespace cuzk
