// Checks what a storage host has sent for one sector.
#pragma once

#include "frontends/lotus/messages.h"

namespace cuzk::lotus {

// This says whether a vanilla proof's Merkle paths are hashed up to their root when it arrives.
enum class Paths : uint8_t { kHashed, kTrusted };

// Fails with kInvalidInput unless the element opens the challenged leaves of this very sector.
void check_vanilla_proof(std::string_view element, CircuitId id, const SectorChallenge& sector,
                         Paths hashing = Paths::kHashed);

}  // namespace cuzk::lotus
