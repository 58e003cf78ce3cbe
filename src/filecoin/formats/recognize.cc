#include "filecoin/formats/recognize.h"

#include <algorithm>

#include "base/error.h"
#include "base/quote.h"

namespace cuzk {
namespace {

constexpr std::string_view kSpaces = " \t\r\n";

// The first bytes of each compressed format, and its name.
constexpr std::array<std::pair<std::string_view, std::string_view>, 6> kArchives = {{
    {"\x1f\x8b", "gzip"},
    {"\x28\xb5\x2f\xfd", "zstd"},
    {"\xfd\x37zXZ", "xz"},
    {"\x04\x22\x4d\x18", "lz4"},
    {"PK\x03\x04", "zip"},
    {"BZh", "bzip2"},
}};

std::string_view without_leading_blanks(std::string_view text) {
  if (text.starts_with("\xef\xbb\xbf")) text.remove_prefix(3);
  return text.substr(std::min(text.find_first_not_of(kSpaces), text.size()));
}

// Text has no control characters but white space, and is mostly ASCII.
bool is_text(std::string_view bytes) {
  size_t ascii = 0;
  for (const char byte : bytes) {
    const auto code = static_cast<uint8_t>(byte);
    if (code < ' ' && kSpaces.find(byte) == std::string_view::npos) return false;
    ascii += code <= '~' ? 1 : 0;
  }
  return 4 * ascii > 3 * bytes.size();
}

std::string_view kind_of_text(std::string_view text) {
  const auto has_only = [](std::string_view digits, std::string_view alphabet) {
    // Shorter texts, such as "null" or "bad", are more likely words than encoded bytes.
    constexpr size_t kShortest = 16;
    return digits.size() >= kShortest && digits.find_first_not_of(alphabet) == std::string::npos;
  };
  if (text.starts_with('<')) return "an HTML or XML page";
  if (starts_like_json(text)) return "JSON";
  if (has_only(text.substr(text.starts_with("0x") ? 2 : 0), "0123456789abcdefABCDEF \r\n")) {
    return "hex text, which must be decoded first";
  }
  if (has_only(text, "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/-_=\r\n")) {
    return "base64 text, which must be decoded first";
  }
  return "plain text";
}

}  // namespace

bool starts_like_json(std::string_view bytes) {
  return without_leading_blanks(bytes).substr(0, 1).find_first_of("{[\"") == 0;
}

std::optional<std::string> describe_text_or_archive(std::string_view bytes) {
  constexpr size_t kExamined = 256;
  if (const std::string_view start = without_leading_blanks(bytes).substr(0, kExamined);
      is_text(start)) {
    return concat(kind_of_text(start), " (it starts with ", quote(start), ")");
  }
  if (bytes.starts_with("\xff\xfe") || bytes.starts_with("\xfe\xff")) return "UTF-16 text";
  for (const auto& [magic, name] : kArchives) {
    if (bytes.starts_with(magic)) return concat("compressed with ", name, "; decompress it first");
  }
  return std::nullopt;
}

}  // namespace cuzk
