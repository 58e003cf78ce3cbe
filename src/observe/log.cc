#include "observe/log.h"

#include <spdlog/logger.h>
#include <spdlog/pattern_formatter.h>
#include <spdlog/sinks/stdout_sinks.h>
#include <strings.h>

#include <atomic>
#include <iomanip>
#include <optional>

#include "base/bytes.h"
#include "base/quote.h"

namespace cuzk {
namespace {

constexpr std::array kLevelNames = {"trace", "debug", "info", "warn", "error", "off"};
constexpr std::array kLevels = {spdlog::level::trace, spdlog::level::debug, spdlog::level::info,
                                spdlog::level::warn,  spdlog::level::err,   spdlog::level::off};

// Never destroyed, since gRPC's threads may log while the process exits.
spdlog::logger& logger() {
  static spdlog::logger* const kLogger = [] {
    auto* made = new spdlog::logger("", std::make_shared<spdlog::sinks::stdout_sink_mt>());
    made->set_pattern("%Y-%m-%dT%H:%M:%S.%eZ %l %v", spdlog::pattern_time_type::utc);
    return made;
  }();
  return *kLogger;
}

std::atomic<bool> writes_json = false;

// Rust's filters also number the levels, from 0 for off.
std::optional<LogLevel> find_level(const std::string& name) {
  if (strcasecmp(name.c_str(), "warning") == 0) return LogLevel::kWarn;
  for (size_t i = 0; i < kLevelNames.size(); ++i) {
    if (strcasecmp(name.c_str(), kLevelNames[i]) == 0 ||
        name == std::to_string(kLevelNames.size() - 1 - i)) {
      return static_cast<LogLevel>(i);
    }
  }
  return std::nullopt;
}

}  // namespace

const char* name_of(LogLevel level) { return kLevelNames.at(static_cast<size_t>(level)); }

LogLevel parse_log_level(std::string_view filter) {
  std::optional<LogLevel> lowest;
  std::istringstream directives{std::string(filter)};
  for (std::string directive; std::getline(directives >> std::ws, directive, ',');) {
    if (directive.starts_with("cuzk") && directive.find('=') == std::string::npos)
      directive += "=trace";
    const size_t equals = directive.find('=');
    const std::string name = directive.substr(equals + 1);
    const std::optional<LogLevel> level = find_level(name);
    // Alone, an unknown word is more likely a misspelt level than the name of a crate.
    if (!level && equals == std::string::npos && filter.find(',') != std::string::npos) continue;
    if (!level) {
      fail(ErrorCode::kInvalidInput, quote(name),
           " is not a log level: use trace, debug, info, warn, error or off");
    }
    if (equals != std::string::npos && !directive.starts_with("cuzk")) continue;
    lowest = std::min(lowest.value_or(*level), *level);
  }
  return lowest.value_or(LogLevel::kInfo);
}

void use_json_log() {
  logger().set_pattern(R"({"time":"%Y-%m-%dT%H:%M:%S.%eZ","level":"%l","message":%v})",
                       spdlog::pattern_time_type::utc);
  writes_json = true;
}

void set_log_level(LogLevel level) { logger().set_level(kLevels[static_cast<size_t>(level)]); }

std::string printable(std::string_view text) {
  std::string safe;
  for (const uint8_t byte : as_bytes(text)) {
    if (byte < ' ' || byte > '~') {
      safe += "\\x" + to_hex({&byte, 1});
    } else {
      safe += static_cast<char>(byte);
    }
  }
  return safe;
}

void write_log_line(LogLevel level, std::string_view text) {
  std::string line = printable(text);
  if (writes_json) line = concat(std::quoted(line));
  logger().log(kLevels[static_cast<size_t>(level)], spdlog::string_view_t(line));
}

}  // namespace cuzk
