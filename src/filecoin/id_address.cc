#include "filecoin/id_address.h"

#include <charconv>

namespace cuzk {

std::optional<uint64_t> parse_id_address(std::string_view text) {
  if (!text.starts_with("f0") && !text.starts_with("t0")) return std::nullopt;
  const char* end = text.data() + text.size();
  uint64_t number = 0;
  const auto [stop, error] = std::from_chars(text.data() + 2, end, number);
  if (error != std::errc() || stop != end) return std::nullopt;
  return number;
}

}  // namespace cuzk
