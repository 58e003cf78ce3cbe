// Writes the JSON wrapper in which a PoRep request carries the output of commit phase 1.
#pragma once

#include <cstdint>
#include <string>

namespace cuzk {

// The `vanilla_proof` of a request. `inner_json` is not checked.
std::string wrap_phase1(std::string_view inner_json, uint64_t sector_number, uint64_t sector_size);

}  // namespace cuzk
