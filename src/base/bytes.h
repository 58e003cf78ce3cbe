// Byte strings, and integers in them.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace cuzk {

using Bytes = std::vector<uint8_t>;
using Bytes32 = std::array<uint8_t, 32>;
using ByteView = std::span<const uint8_t>;

inline ByteView as_bytes(std::string_view text) {
  return {reinterpret_cast<const uint8_t*>(text.data()), text.size()};
}

inline std::string_view as_text(ByteView bytes) {
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

std::string to_hex(ByteView bytes);
// Returns nothing unless the text is an even number of hex digits, in upper or lower case.
std::optional<Bytes> from_hex(std::string_view text);

// Formats a size for people, such as "44.1 GiB".
std::string format_bytes(uint64_t count);

template <class Int>
std::array<uint8_t, sizeof(Int)> little_endian(Int value) {
  std::array<uint8_t, sizeof(Int)> bytes{};
  for (size_t i = 0; i < sizeof(Int); ++i) bytes[i] = static_cast<uint8_t>(value >> (8 * i));
  return bytes;
}

template <class Int>
std::array<uint8_t, sizeof(Int)> big_endian(Int value) {
  std::array<uint8_t, sizeof(Int)> bytes{};
  for (size_t i = 0; i < sizeof(Int); ++i) {
    bytes[sizeof(Int) - 1 - i] = static_cast<uint8_t>(value >> (8 * i));
  }
  return bytes;
}

template <class Int>
Int load_little_endian(const uint8_t* bytes) {
  Int value = 0;
  for (size_t i = 0; i < sizeof(Int); ++i) value |= static_cast<Int>(bytes[i]) << (8 * i);
  return value;
}

template <class Int>
Int load_big_endian(const uint8_t* bytes) {
  Int value = 0;
  for (size_t i = 0; i < sizeof(Int); ++i) value = value << 8 | bytes[i];
  return value;
}

}  // namespace cuzk
