#include "base/log.h"

#include <spdlog/logger.h>
#include <spdlog/pattern_formatter.h>
#include <spdlog/sinks/base_sink.h>
#include <strings.h>
#include <unistd.h>

#include <atomic>
#include <iomanip>
#include <optional>

#include "base/bytes.h"
#include "base/line_queue.h"
#include "base/quote.h"

namespace cuzk {
namespace {

constexpr std::array kLevelNames = {"trace", "debug", "info", "warn", "error", "off"};
constexpr std::array kLevels = {spdlog::level::trace, spdlog::level::debug, spdlog::level::info,
                                spdlog::level::warn,  spdlog::level::err,   spdlog::level::off};

// The queues are never destroyed, since their threads may be stuck in a write at the exit.
std::atomic<LineQueue*> output_queue = nullptr;
std::atomic<LineQueue*> error_queue = nullptr;

void write_lines(LineQueue* queue, FILE* stream, std::string lines) {
  if (queue != nullptr) return queue->push(std::move(lines));
  static_cast<void>(std::fputs(lines.c_str(), stream));
  static_cast<void>(std::fflush(stream));
}

class StandardOutputSink final : public spdlog::sinks::base_sink<std::mutex> {
  void sink_it_(const spdlog::details::log_msg& entry) override {
    spdlog::memory_buf_t line;
    formatter_->format(entry, line);
    write_lines(output_queue, stdout, {line.data(), line.size()});
  }
  void flush_() override {}
};

// The logger is never destroyed, since other threads may log while the process exits.
spdlog::logger& logger() {
  static spdlog::logger* const kLogger = [] {
    auto* made = new spdlog::logger("", std::make_shared<StandardOutputSink>());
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
    // In a list, an unknown word names a Rust crate and is skipped. Alone, it is a misspelt level.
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

bool is_log_json() { return writes_json; }

void set_log_level(LogLevel level) { logger().set_level(kLevels[static_cast<size_t>(level)]); }

bool is_logged(LogLevel level) { return logger().should_log(kLevels[static_cast<size_t>(level)]); }

void write_lines_in_background() {
  constexpr size_t kQueueBytes = 1 << 20;
  output_queue = new LineQueue(STDOUT_FILENO, kQueueBytes);
  error_queue = new LineQueue(STDERR_FILENO, kQueueBytes);
}

void flush_lines() {
  for (LineQueue* queue : {output_queue.load(), error_queue.load()}) {
    if (queue != nullptr) queue->flush(std::chrono::milliseconds(500));
  }
}

uint64_t dropped_lines() {
  uint64_t count = 0;
  for (const LineQueue* queue : {output_queue.load(), error_queue.load()}) {
    if (queue != nullptr) count += queue->dropped();
  }
  return count;
}

void write_to_standard_error(std::string lines) {
  write_lines(error_queue, stderr, std::move(lines));
}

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

void LogFields::add_text(std::string_view name, std::string_view value) {
  if (writes_json) json_ += concat(",\"", name, "\":", std::quoted(printable(value)));
}

void write_log_line(LogLevel level, std::string_view text, const LogFields& fields) {
  std::string line = printable(text);
  if (writes_json) line = concat(std::quoted(line), fields.json());
  logger().log(kLevels[static_cast<size_t>(level)], spdlog::string_view_t(line));
}

}  // namespace cuzk
