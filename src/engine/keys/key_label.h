// What the status, the history and the benchmark records call a loaded key.
#pragma once

#include <array>

#include "groth16/backend.h"

namespace cuzk {

constexpr const char* key_label(bool is_test_key, bool is_prepared) {
  if (is_test_key) return is_prepared ? "test, prepared" : "test";
  return is_prepared ? "prepared" : "published";
}

constexpr const char* name_of(Tier tier) {
  return std::array{"hot", "warm", "cold"}.at(static_cast<size_t>(tier));
}

}  // namespace cuzk
