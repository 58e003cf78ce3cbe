#include "server/config.h"

#include <toml++/toml.h>

#include <algorithm>
#include <charconv>
#include <map>

#include "base/error.h"
#include "filecoin/quote.h"

namespace cuzk {
namespace {

using Node = toml::node;

template <class T>
T value_of(const Node& node, const char* wanted) {
  const std::optional<T> value = node.value_exact<T>();
  require(value.has_value(), ErrorCode::kInvalidInput, "must be ", wanted);
  return *value;
}

std::string text_of(const Node& node) { return value_of<std::string>(node, "a string"); }

int count_of(const Node& node) {
  constexpr int64_t kLargest = 4096;
  const auto value = value_of<int64_t>(node, "an integer");
  require(value >= 0 && value <= kLargest, ErrorCode::kInvalidInput, "must be from 0 to ",
          kLargest);
  return static_cast<int>(value);
}

CircuitId circuit_of(const Node& node) { return parse_circuit_id(text_of(node)); }

template <class T>
std::vector<T> list_of(const Node& node, T (*read_element)(const Node&)) {
  require(node.is_array(), ErrorCode::kInvalidInput, "must be a list");
  std::vector<T> list;
  for (const Node& element : *node.as_array()) list.push_back(read_element(element));
  return list;
}

// A number times its unit, which may be in either case. Negative if the text is not that.
double quantity(std::string_view text, const std::map<std::string, double>& units) {
  double number = -1;
  const char* end = text.data() + text.size();
  const char* rest = std::from_chars(text.data(), end, number, std::chars_format::fixed).ptr;
  std::string unit(std::find_if(rest, end, [](char c) { return c != ' '; }), end);
  for (char& c : unit) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  return units.contains(unit) ? number * units.at(unit) : -1;
}

// False if there is no such key.
bool set(Config& config, std::string_view key, const Node& node) {
  if (key == "daemon.listen") {
    config.listen = Address::parse(text_of(node));
  } else if (key == "daemon.queue_limit") {
    config.queue_limit = count_of(node);
    require(config.queue_limit > 0, ErrorCode::kInvalidInput, "must be at least 1");
  } else if (key == "daemon.shutdown_grace") {
    config.shutdown_grace = parse_duration(text_of(node));
  } else if (key == "srs.param_cache") {
    config.param_cache = text_of(node);
  } else if (key == "srs.prepared_cache") {
    config.prepared_cache = text_of(node);
  } else if (key == "srs.allow_test_keys") {
    config.allow_test_keys = value_of<bool>(node, "true or false");
  } else if (key == "srs.preload") {
    config.preload = list_of(node, circuit_of);
  } else if (key == "gpus.backend") {
    config.backend = parse_backend_kind(text_of(node));
  } else if (key == "gpus.devices") {
    config.devices = list_of(node, count_of);
  } else if (key == "gpus.memory_limit") {
    config.memory_limit = parse_size(text_of(node));
  } else if (key == "gpus.stall_limit") {
    config.stall_limit = parse_duration(text_of(node));
  } else if (key == "synthesis.threads") {
    config.threads = count_of(node);
  } else if (key == "logging.level") {
    config.log_level = parse_log_level(text_of(node));
  } else {
    return false;
  }
  return true;
}

void read_table(Config& config, const toml::table& table, const std::string& prefix,
                const std::string& file_name) {
  for (const auto& [name, node] : table) {
    const std::string key = prefix + std::string(name.str());
    if (prefix.empty() && node.is_table()) {
      read_table(config, *node.as_table(), key + ".", file_name);
      continue;
    }
    try {
      if (!set(config, key, node)) config.ignored_keys.push_back(key);
    } catch (const Error& error) {
      fail(ErrorCode::kInvalidInput, file_name, ":", node.source().begin.line, ": ", key, ": ",
           error.what());
    }
  }
}

}  // namespace

Config parse_config(std::string_view toml, const std::string& file_name) {
  Config config;
  try {
    read_table(config, toml::parse(toml), "", file_name);
  } catch (const toml::parse_error& error) {
    fail(ErrorCode::kInvalidInput, file_name, ":", error.source().begin.line, ": ",
         error.description());
  }
  return config;
}

BackendKind parse_backend_kind(std::string_view name) {
  require(name == "cuda" || name == "cpu", ErrorCode::kInvalidInput, quote(name),
          " is not a backend: use cuda or cpu");
  return name == "cuda" ? BackendKind::kCuda : BackendKind::kCpu;
}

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
  const Milliseconds time(quantity(text, {{"ms", 1}, {"s", 1e3}, {"m", 60e3}, {"h", 3600e3}}));
  require(time.count() >= 0 && time.count() <= Milliseconds(std::chrono::days(365)).count(),
          ErrorCode::kInvalidInput, quote(text),
          " is not a time such as \"80s\" or \"10m\", of at most a year");
  return time;
}

}  // namespace cuzk
