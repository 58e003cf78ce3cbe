// Sizes and times as people write them. Both fail with kInvalidInput.
#pragma once

#include <string_view>

#include "base/timer.h"

namespace cuzk {

// A number of bytes, or a number and a unit in either case, such as "1.5GiB", "16G" or "500 MB".
uint64_t parse_size(std::string_view text);
// A number of seconds, or numbers with units, such as "10m", "1.5 h" or "1m20s".
Milliseconds parse_duration(std::string_view text);

}  // namespace cuzk
