// Fetches the vanilla proofs of a PoSt's sectors from the hosts that store them.
#pragma once

#include <map>

#include "frontends/lotus/miner_client.h"

namespace cuzk::lotus {

// This says whether a vanilla proof's Merkle paths are hashed up to their root when it arrives.
enum class Paths : uint8_t { kHashed, kTrusted };

struct SectorProofs {
  std::vector<std::string> elements;       // They follow the call. A faulty sector's is empty.
  std::map<uint64_t, std::string> faults;  // This maps a sector's number to the cause.
};

// Tries each place that has a sector until one gives a sound proof within `time_limit`.
//
// Each storage path has readers of its own, so one that hangs delays no other. A path that has only
// timed out for twice the limit is given up, and so is whatever is unread after ten times the
// limit. It fails, and blames no sector, if the miner cannot be asked where the sectors are, or if
// this machine cannot open a connection.
SectorProofs read_sector_proofs(const MinerClient& miner, const PostCall& call,
                                Milliseconds time_limit, const std::stop_token& stop,
                                Paths paths = Paths::kHashed);

// Fails with kInvalidInput unless the element opens the challenged leaves of this very sector.
void check_vanilla_proof(std::string_view element, CircuitId id, const SectorChallenge& sector,
                         Paths hashing = Paths::kHashed);

}  // namespace cuzk::lotus
