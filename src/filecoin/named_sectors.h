// Which sectors a request is about, as far as it says. This is known before the request is checked,
// so that a job which fails can still be found by its sectors.
#pragma once

#include <algorithm>

#include "filecoin/formats/readers.h"

namespace cuzk {

// Returns the number that a PoSt's element starts with, unless the element lacks the count of one
// sector that follows its comm_r. Any eight bytes would pass for a number.
inline std::optional<uint64_t> sector_of_element(std::string_view element) {
  if (!has_count_at(element, sizeof(uint64_t) + sizeof(Bytes32), 1)) return std::nullopt;
  return load_little_endian<uint64_t>(as_bytes(element).data());
}

// Returns each sector once, in rising order. `elements` are the request's vanilla proofs.
template <class Elements>
std::vector<uint64_t> named_sectors(ProofKind kind, uint64_t miner, uint64_t sector,
                                    const Elements& elements) {
  std::vector<uint64_t> sectors;
  if (kind == ProofKind::kPorep || kind == ProofKind::kSnap) {
    // The API cannot tell a number that was left out from 0. A sector can have that number, but no
    // miner does.
    if (sector != 0 || miner != 0) sectors = {sector};
    return sectors;
  }
  for (const std::string& element : elements) {
    if (const auto number = sector_of_element(element)) sectors.push_back(*number);
  }
  std::ranges::sort(sectors);
  sectors.erase(std::unique(sectors.begin(), sectors.end()), sectors.end());
  return sectors;
}

}  // namespace cuzk
