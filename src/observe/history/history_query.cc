#include "observe/history/history_query.h"

#include <absl/strings/ascii.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_split.h>
#include <absl/time/time.h>

#include "base/quantity.h"
#include "base/quote.h"
#include "filecoin/id_address.h"

namespace cuzk {
namespace {

// A plus sign stays what it is, since people type it in a time's offset.
std::string without_escapes(std::string_view text) {
  std::string plain;
  for (size_t i = 0; i < text.size(); ++i) {
    const std::optional<Bytes> byte =
        text[i] == '%' && i + 2 < text.size() ? from_hex(text.substr(i + 1, 2)) : std::nullopt;
    plain += byte ? static_cast<char>(byte->at(0)) : text[i];
    if (byte) i += 2;
  }
  return plain;
}

uint64_t whole_number(const std::string& text) {
  uint64_t number = 0;
  require(absl::SimpleAtoi(text, &number), ErrorCode::kInvalidInput, quote(text),
          " is not a whole number");
  return number;
}

// A date alone stands for its last moment if `is_end`, and otherwise for its first.
double moment_of(const std::string& text, double now, bool is_end) {
  // No history is 30 years old, so a number as large as that can only be a Unix time.
  if (uint64_t number = 0; absl::SimpleAtoi(text, &number) && number >= 1'000'000'000)
    return number;
  std::string dated = absl::AsciiStrToUpper(text);
  std::ranges::replace(dated, ' ', 'T');
  if (absl::Time day; absl::ParseTime("%Y-%m-%d", dated, &day, nullptr)) {
    return absl::ToUnixSeconds(day) + (is_end ? 86399.9999 : 0);
  }
  for (const char* format :
       {"%Y-%m-%dT%H:%M", "%Y-%m-%dT%H:%M:%E*S", "%Y-%m-%dT%H:%M%Ez", "%Y-%m-%dT%H:%M:%E*S%Ez"}) {
    if (absl::Time time; absl::ParseTime(format, dated, &time, nullptr)) {
      return absl::ToUnixMillis(time) / 1000.0;
    }
  }
  try {
    return now - parse_duration(text).count() / 1000;
  } catch (const Error&) {
    fail(ErrorCode::kInvalidInput, quote(text),
         " is neither an age such as 2h nor a time such as 2025-03-01T12:00:00Z");
  }
}

void set_filter(HistoryQuery& query, const std::string& name, const std::string& text, double now) {
  const std::string value(absl::StripAsciiWhitespace(text));
  const std::string lower = absl::AsciiStrToLower(value);
  if (name == "kind") {
    query.kind = parse_proof_kind(lower);
  } else if (name == "circuit") {
    query.circuit = parse_circuit_id(lower);
  } else if (name == "outcome") {
    query.outcome = lower == "canceled" ? outcomes::kCancelled : lower;
    require(std::ranges::count(outcomes::kAll, *query.outcome) > 0, ErrorCode::kInvalidInput,
            quote(value), " is not one of ", absl::StrJoin(outcomes::kAll, ", "));
  } else if (name == "id" || name == "before") {
    (name == "id" ? query.id : query.before) = whole_number(value);
  } else if (name == "request_id") {
    query.request_id = text;
  } else if (name == "miner") {
    query.miner = parse_id_address(lower);
    if (!query.miner) query.miner = whole_number(value);
  } else if (name == "sector") {
    query.sector = whole_number(value);
  } else if (name == "since" || name == "until") {
    (name == "since" ? query.since : query.until) = moment_of(value, now, name == "until");
  } else {
    require(name == "limit", ErrorCode::kInvalidInput,
            "the filters are kind, circuit, outcome, request_id, miner, sector, since, until, id, "
            "before and limit");
    query.limit = whole_number(value);
    require(query.limit <= HistoryQuery::kMostJobs, ErrorCode::kInvalidInput, "it may be at most ",
            HistoryQuery::kMostJobs);
  }
}

}  // namespace

HistoryQuery HistoryQuery::parse(std::string_view text, double now) {
  HistoryQuery query;
  const std::vector<std::string> filters =
      absl::StrSplit(std::string(text), '&', absl::SkipEmpty());
  for (const std::string& filter : filters) {
    const std::string name = filter.substr(0, filter.find('='));
    const std::string value = filter.substr(std::min(name.size() + 1, filter.size()));
    try {
      set_filter(query, name, without_escapes(value), now);
    } catch (const Error& error) {
      fail(ErrorCode::kInvalidInput, "the filter ", quote(name), ": ", error.what());
    }
  }
  return query;
}

}  // namespace cuzk
