// Makes text that came from a caller safe to put in a message.
#pragma once

#include <string>

#include "base/bytes.h"

namespace cuzk {

// Returns the text in double quotes, cut after 64 bytes. Quotes, backslashes and bytes that are not
// printable ASCII are written as \xNN.
inline std::string quote(std::string_view text) {
  constexpr size_t kLongest = 64;
  std::string quoted = "\"";
  for (const uint8_t byte : as_bytes(text.substr(0, kLongest))) {
    if (byte < ' ' || byte > '~' || byte == '"' || byte == '\\') {
      quoted += "\\x" + to_hex({&byte, 1});
    } else {
      quoted += static_cast<char>(byte);
    }
  }
  return quoted + (text.size() > kLongest ? "\"..." : "\"");
}

}  // namespace cuzk
