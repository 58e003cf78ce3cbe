// Reads the two parts of a task's line for which a JsonDocument will not do.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace cuzk::damocles {

// Returns the id if the line is sound as far as that. A line without one cannot be answered.
std::optional<uint64_t> read_id(std::string_view line);

// damocles spells it so.
inline constexpr std::string_view kSnapProofsKey = "vannilla_proofs";

// The proofs of a SnapDeals task are nine million numbers, which is more than a JsonDocument holds.
struct SnapLine {
  std::vector<std::string> proofs;
  std::string rest;  // This is the line with an empty array in their place.
};
// Fails with kInvalidInput.
SnapLine take_snap_proofs(std::string_view line);

}  // namespace cuzk::damocles
