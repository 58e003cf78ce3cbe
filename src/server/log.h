// The daemon's log: one line an entry, on standard output, unbuffered.
#pragma once

#include <string>
#include <string_view>

#include "base/error.h"

namespace cuzk {

enum class LogLevel : uint8_t { kTrace, kDebug, kInfo, kWarn, kError, kOff };

// Fails with kInvalidInput.
LogLevel parse_log_level(std::string_view name);
void set_log_level(LogLevel level);

// Every byte that is not printable ASCII as \xNN, so that the text is one line of valid UTF-8.
std::string printable(std::string_view text);

void write_log_line(LogLevel level, std::string_view text);

template <class... Parts>
void log_at(LogLevel level, const Parts&... parts) {
  write_log_line(level, concat(parts...));
}

}  // namespace cuzk
