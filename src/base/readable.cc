#include "base/readable.h"

#include <rapidjson/encodings.h>
#include <rapidjson/memorystream.h>

#include <algorithm>
#include <array>

#include "base/log.h"

namespace cuzk {
namespace {

bool is_shown(unsigned character) {
  constexpr std::array<std::pair<unsigned, unsigned>, 7> kHidden = {{{0, 0x1f},
                                                                     {0x7f, 0x9f},
                                                                     {0x61c, 0x61c},
                                                                     {0x200b, 0x200f},
                                                                     {0x2028, 0x202e},
                                                                     {0x2060, 0x2069},
                                                                     {0xfeff, 0xfeff}}};
  return std::ranges::none_of(kHidden, [&](const auto& range) {
    return range.first <= character && character <= range.second;
  });
}

}  // namespace

std::string readable(std::string_view text) {
  if (std::ranges::all_of(text, [](char byte) { return byte >= ' ' && byte <= '~'; })) {
    return std::string(text);
  }
  std::string safe;
  while (!text.empty()) {
    rapidjson::MemoryStream stream(text.data(), text.size());
    unsigned character = 0;
    const bool is_kept = rapidjson::UTF8<>::Decode(stream, &character) && is_shown(character);
    const std::string_view bytes = text.substr(0, is_kept ? stream.Tell() : 1);
    safe += is_kept ? std::string(bytes) : printable(bytes);
    text.remove_prefix(bytes.size());
  }
  return safe;
}

}  // namespace cuzk
