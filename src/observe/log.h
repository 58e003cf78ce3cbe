// The daemon's log: one line an entry, on standard output, unbuffered.
#pragma once

#include <string>
#include <string_view>

#include "base/error.h"

namespace cuzk {

enum class LogLevel : uint8_t { kTrace, kDebug, kInfo, kWarn, kError, kOff };

// Fails with kInvalidInput. It may also be a filter such as "info,cuzk_core=debug,h2=off". Then it
// is the lowest level that is given with no target or with one that starts with "cuzk".
LogLevel parse_log_level(std::string_view filter);
const char* name_of(LogLevel level);
// From now on each line is an object with a time, a level and a message.
void use_json_log();
void set_log_level(LogLevel level);

// Every byte that is not printable ASCII as \xNN, so that the text is one line of valid UTF-8.
std::string printable(std::string_view text);

void write_log_line(LogLevel level, std::string_view text);

template <class... Parts>
void log_at(LogLevel level, const Parts&... parts) {
  write_log_line(level, concat(parts...));
}

}  // namespace cuzk
