#include "server/log.h"

#include <spdlog/logger.h>
#include <spdlog/pattern_formatter.h>
#include <spdlog/sinks/stdout_sinks.h>

#include "base/bytes.h"
#include "filecoin/quote.h"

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

}  // namespace

LogLevel parse_log_level(std::string_view name) {
  for (size_t i = 0; i < kLevelNames.size(); ++i) {
    if (name == kLevelNames[i]) return static_cast<LogLevel>(i);
  }
  fail(ErrorCode::kInvalidInput, quote(name),
       " is not a log level: use trace, debug, info, warn, error or off");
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
  const std::string line = printable(text);
  logger().log(kLevels[static_cast<size_t>(level)], spdlog::string_view_t(line));
}

}  // namespace cuzk
