// ID addresses, which is how the chain and the miners write a miner's number.
//
// An ID address is "f0" on the main network or "t0" on a test network, followed by the number in
// decimal.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace cuzk {

// Returns the number, or nothing unless the whole text is an ID address in lower case.
std::optional<uint64_t> parse_id_address(std::string_view text);

}  // namespace cuzk
