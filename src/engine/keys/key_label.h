// What the history and the benchmark records call a loaded key.
#pragma once

namespace cuzk {

constexpr const char* key_label(bool is_test_key, bool is_prepared) {
  if (is_test_key) return is_prepared ? "test, prepared" : "test";
  return is_prepared ? "prepared" : "published";
}

}  // namespace cuzk
