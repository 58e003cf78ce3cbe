// The one message for input that is something else altogether, such as an error page or an archive.
#pragma once

#include "base/error.h"
#include "base/quote.h"

namespace cuzk {

// Returns words that can follow the input's name. `expected` is like "JSON".
inline std::string is_not(std::string_view expected, std::string_view bytes) {
  constexpr size_t kShown = 32;
  if (bytes.empty()) return "is empty";
  return concat("is not ", expected,
                " (uncompressed, and not in hex, base64 or UTF-16): it starts with ",
                quote(bytes.substr(0, kShown)));
}

}  // namespace cuzk
