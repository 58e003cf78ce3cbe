// A caller's text, made fit for a message.
#pragma once

#include <string>

#include "base/bytes.h"

namespace cuzk {

// In double quotes, cut after 64 bytes, and with whatever is not printable ASCII as \xNN.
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
