#include "daemon/quantity.h"

#include <algorithm>
#include <charconv>
#include <map>

#include "base/error.h"
#include "base/quote.h"

namespace cuzk {
namespace {

// Reads a number and a unit in either case, and gives their product. It is negative for other text.
double quantity(std::string_view text, const std::map<std::string, double>& units) {
  double number = -1;
  const char* end = text.data() + text.size();
  const char* rest = std::from_chars(text.data(), end, number, std::chars_format::fixed).ptr;
  std::string unit(std::find_if(rest, end, [](char c) { return c != ' '; }), end);
  for (char& c : unit) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  return units.contains(unit) ? number * units.at(unit) : -1;
}

}  // namespace

uint64_t parse_size(std::string_view text) {
  static const std::map<std::string, double> kUnits = {
      {"", 1},         {"b", 1},    {"kb", 1e3},     {"kib", 0x1p10}, {"mb", 1e6},
      {"mib", 0x1p20}, {"gb", 1e9}, {"gib", 0x1p30}, {"tb", 1e12},    {"tib", 0x1p40}};
  const double bytes = quantity(text, kUnits);
  require(bytes >= 0 && bytes < 0x1p63, ErrorCode::kInvalidInput, quote(text),
          " is not a size such as \"16GiB\"");
  return static_cast<uint64_t>(bytes);
}

Milliseconds parse_duration(std::string_view text) {
  const Milliseconds time(
      quantity(text, {{"", 1e3}, {"ms", 1}, {"s", 1e3}, {"m", 60e3}, {"h", 3600e3}}));
  require(time.count() >= 0 && time.count() <= Milliseconds(std::chrono::days(365)).count(),
          ErrorCode::kInvalidInput, quote(text),
          " is not a time such as \"80s\" or \"10m\", of at most a year");
  return time;
}

}  // namespace cuzk
