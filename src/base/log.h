// The daemon's log: one line an entry, on standard output.
#pragma once

#include <iomanip>
#include <string>
#include <string_view>

#include "base/error.h"

namespace cuzk {

enum class LogLevel : uint8_t { kTrace, kDebug, kInfo, kWarn, kError, kOff };

// Reads a level's name, or a filter such as "info,cuzk_core=debug,h2=off". A filter gives the
// lowest level that has no target or one that starts with "cuzk". Fails with kInvalidInput.
LogLevel parse_log_level(std::string_view filter);
const char* name_of(LogLevel level);
// From now on each line is an object with a time, a level, a message and any LogFields.
void use_json_log();
bool is_log_json();
void set_log_level(LogLevel level);
bool is_logged(LogLevel level);

// From now on no caller waits for standard output or standard error. Each gets a queue and a
// thread, and lines that do not fit the queue are dropped.
void write_lines_in_background();
// Gives the queued lines a second to be written. Call it before the process ends.
void flush_lines();
uint64_t dropped_lines();
// Writes whole lines that are not part of the log, such as the timing lines.
void write_to_standard_error(std::string lines);

// Writes each byte that is not printable ASCII as \xNN, so the result is one line of valid UTF-8.
std::string printable(std::string_view text);

// Holds the values that a JSON line has beside its message. A text line leaves them out.
class LogFields {
 public:
  void add_text(std::string_view name, std::string_view value);
  template <class Number>
  void add_number(std::string_view name, Number value) {
    if (is_log_json()) json_ += concat(",\"", name, "\":", std::fixed, std::setprecision(1), value);
  }
  const std::string& json() const { return json_; }

 private:
  std::string json_;
};

void write_log_line(LogLevel level, std::string_view text, const LogFields& fields = {});

template <class... Parts>
void log_at(LogLevel level, const Parts&... parts) {
  if (is_logged(level)) write_log_line(level, concat(parts...));
}

}  // namespace cuzk
