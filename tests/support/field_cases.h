// Field elements that provoke carries: most words are all zeros, all ones, or the modulus's own.
#pragma once

#include "support/random.h"

namespace cuzk {

template <class F>
std::vector<F> awkward_elements(size_t count) {
  Random random(count);
  const F largest = -F{{1}};
  std::vector<F> values = {F{}, F{{1}}, F::one(), largest};
  while (values.size() < count) {
    F value;
    const bool plain = values.size() % 4 == 0;
    for (size_t i = 0; i < value.montgomery.size(); ++i) {
      const std::array<uint32_t, 5> words = {static_cast<uint32_t>(random()), 0, ~0U, ~0U,
                                             largest.montgomery[i]};
      value.montgomery[i] = words[plain ? 0 : random() % words.size()];
    }
    if (F::is_reduced(value.montgomery)) values.push_back(value);
  }
  return values;
}

}  // namespace cuzk
