// Makes a caller's text safe to show, without spoiling what is not ASCII.
#pragma once

#include <string>
#include <string_view>

namespace cuzk {

// Returns one line of valid UTF-8. Bytes that are not UTF-8 are written as \xNN, and so are the
// characters that control a terminal, are invisible, or change the direction of the text.
std::string readable(std::string_view text);

}  // namespace cuzk
