#include "filecoin/formats/base64.h"

#include <openssl/evp.h>

#include <algorithm>

#include "base/quote.h"
#include "filecoin/formats/refuse.h"

namespace cuzk {
namespace {

constexpr std::string_view kDigits =
    "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

// The value of a byte that is no digit. Shifted to any digit's place, it sets bits above the 24 of
// a group, which is how it is detected.
constexpr uint32_t kNoDigit = ~uint32_t{0};
constexpr std::array<uint32_t, 256> kValues = [] {
  std::array<uint32_t, 256> values{};
  values.fill(kNoDigit);
  for (uint32_t i = 0; i < kDigits.size(); ++i) values[static_cast<uint8_t>(kDigits[i])] = i;
  return values;
}();

// Decodes groups of four digits into three bytes each. Returns false if it met any other byte.
bool decode_groups(const uint8_t* digits, size_t groups, uint8_t* bytes) {
  uint32_t seen = 0;
  for (size_t i = 0; i < groups; ++i, digits += 4, bytes += 3) {
    const uint32_t group = kValues[digits[0]] << 18 | kValues[digits[1]] << 12 |
                           kValues[digits[2]] << 6 | kValues[digits[3]];
    seen |= group;
    bytes[0] = static_cast<uint8_t>(group >> 16);
    bytes[1] = static_cast<uint8_t>(group >> 8);
    bytes[2] = static_cast<uint8_t>(group);
  }
  return seen >> 24 == 0;
}

[[noreturn]] void refuse_character(std::string_view text, std::string_view name, size_t from) {
  const size_t offset = text.find_first_not_of(kDigits, from);
  refuse(name, ": is not base64: it has ", quote(text.substr(offset, 1)), " at offset ", offset);
}

}  // namespace

std::string to_base64(ByteView bytes) {
  // OpenSSL counts in an int, and ends its text with a zero byte, for which a string has room.
  constexpr size_t kBytesAtATime = 3 << 20;
  std::string text(divide_up(bytes.size(), 3) * 4, '=');
  for (size_t from = 0; from < bytes.size(); from += kBytesAtATime) {
    EVP_EncodeBlock(reinterpret_cast<uint8_t*>(&text[from / 3 * 4]), &bytes[from],
                    static_cast<int>(std::min(kBytesAtATime, bytes.size() - from)));
  }
  return text;
}

size_t base64_size(std::string_view text, std::string_view name) {
  if (text.size() % 4 != 0) {
    refuse(name, ": is not padded base64: its length, ", text.size(), ", is no multiple of 4");
  }
  return text.size() / 4 * 3 - (text.ends_with("=") ? 1 : 0) - (text.ends_with("==") ? 1 : 0);
}

void decode_base64(std::string_view text, std::string_view name, std::span<uint8_t> bytes,
                   ThreadPool& pool) {
  constexpr size_t kGroupsAtATime = size_t{1} << 18;
  const size_t groups = bytes.size() / 3;
  pool.for_ranges(groups, kGroupsAtATime, [&](Range range) {
    if (!decode_groups(&as_bytes(text)[4 * range.begin], range.size(), &bytes[3 * range.begin])) {
      refuse_character(text, name, 4 * range.begin);
    }
  });

  const size_t left = bytes.size() % 3;
  if (left == 0) return;
  std::string padded(text.substr(4 * groups, left + 1));
  padded.resize(4, kDigits[0]);
  std::array<uint8_t, 3> last{};
  if (!decode_groups(as_bytes(padded).data(), 1, last.data())) {
    refuse_character(text, name, 4 * groups);
  }
  std::copy_n(last.begin(), left, &bytes[3 * groups]);
}

}  // namespace cuzk
