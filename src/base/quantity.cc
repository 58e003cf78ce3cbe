#include "base/quantity.h"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <map>

#include "base/error.h"
#include "base/quote.h"

namespace cuzk {
namespace {

using Units = std::map<std::string, double>;

void skip_spaces(std::string_view& text) {
  text.remove_prefix(std::min(text.find_first_not_of(" \t"), text.size()));
}

struct Term {
  double number = -1;  // It stays negative if the text does not begin with a number.
  std::string unit;    // In lower case. It may be empty.
};

// Removes a number and its unit from the start of the text, with any spaces around them.
Term take_term(std::string_view& text) {
  Term term;
  skip_spaces(text);
  const char* end = text.data() + text.size();
  text = {std::from_chars(text.data(), end, term.number, std::chars_format::fixed).ptr, end};
  skip_spaces(text);
  while (!text.empty() && std::isalpha(static_cast<unsigned char>(text[0])) != 0) {
    term.unit += static_cast<char>(std::tolower(text[0]));
    text.remove_prefix(1);
  }
  skip_spaces(text);
  return term;
}

}  // namespace

// A unit without its B is a power of 1,024, as it is for systemd, Docker and `free`.
uint64_t parse_size(std::string_view text) {
  static const Units kUnits = {{"", 1},      {"b", 1},                                        //
                               {"kb", 1e3},  {"k", 0x1p10}, {"ki", 0x1p10}, {"kib", 0x1p10},  //
                               {"mb", 1e6},  {"m", 0x1p20}, {"mi", 0x1p20}, {"mib", 0x1p20},  //
                               {"gb", 1e9},  {"g", 0x1p30}, {"gi", 0x1p30}, {"gib", 0x1p30},  //
                               {"tb", 1e12}, {"t", 0x1p40}, {"ti", 0x1p40}, {"tib", 0x1p40}};
  std::string_view rest = text;
  const Term term = take_term(rest);
  const double bytes =
      rest.empty() && kUnits.contains(term.unit) ? term.number * kUnits.at(term.unit) : -1;
  require(bytes >= 0 && bytes < 0x1p63, ErrorCode::kInvalidInput, quote(text),
          " is not a size such as \"16GiB\"");
  return static_cast<uint64_t>(bytes);
}

Milliseconds parse_duration(std::string_view text) {
  static const Units kUnits = {
      {"ms", 1},        {"s", 1e3},        {"sec", 1e3},     {"second", 1e3},   {"seconds", 1e3},
      {"m", 60e3},      {"min", 60e3},     {"minute", 60e3}, {"minutes", 60e3}, {"h", 3600e3},
      {"hour", 3600e3}, {"hours", 3600e3}, {"d", 86400e3},   {"day", 86400e3},  {"days", 86400e3}};
  const auto check = [&](bool holds) {
    require(holds, ErrorCode::kInvalidInput, quote(text),
            " is not a time such as \"80s\" or \"1m20s\", of at most a year");
  };
  Milliseconds time{};
  std::string_view rest = text;
  // The units must descend, and only a lone number may lack one: "1h30" could be meant either way.
  for (double last_unit = INFINITY; std::isinf(last_unit) || !rest.empty();) {
    Term term = take_term(rest);
    if (term.unit.empty() && rest.empty() && std::isinf(last_unit)) term.unit = "s";
    check(term.number >= 0 && kUnits.contains(term.unit) && kUnits.at(term.unit) < last_unit);
    last_unit = kUnits.at(term.unit);
    time += Milliseconds(term.number * last_unit);
  }
  check(time.count() <= Milliseconds(std::chrono::days(365)).count());
  return time;
}

}  // namespace cuzk
