// Writes the elements of a request's `vanilla_proofs`, byte for byte as the official library does.
// docs/api.md describes the format, and formats/ has its readers.
#pragma once

#include "filecoin/statement.h"

namespace cuzk {

// `sector.paths` holds all of the sector's paths: 10 in a WindowPoSt and 66 in a WinningPoSt.
std::string post_element(CircuitId id, const PostSlot& sector);

std::string snap_element(CircuitId id, const SnapPartition& partition);

}  // namespace cuzk
