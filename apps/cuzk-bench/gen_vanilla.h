// `cuzk-bench gen-vanilla`, which makes vanilla proofs from sealed sectors. It needs no daemon, and
// writes the file that `single --vanilla` takes. A failure is an Error.
#pragma once

#include <string>

#include "filecoin/catalog.h"

namespace cuzk {

struct PostVanillaFlags {
  std::optional<uint64_t> registered_proof;
  uint64_t sector_number = 1;
  std::string miner = "1000";
  // Without it the proof is for zeros, and fresh challenges are checked as well.
  std::optional<std::string> randomness;
  std::string comm_r;  // It is the commitment itself, or the path of a commdr file.
  std::string sealed;
  std::string cache;
  std::string output;
};

void generate_post_vanilla(ProofKind kind, const PostVanillaFlags& flags);

struct SnapVanillaFlags {
  std::optional<uint64_t> registered_proof;
  std::string old_commdr;
  std::string new_commdr;
  std::string old_sealed;
  std::string old_cache;
  std::string new_sealed;
  std::string new_cache;
  std::string output = "snap-vanilla.json";
};

void generate_snap_vanilla(const SnapVanillaFlags& flags);

// `cuzk-bench sample-sector` writes sparse files into `folder`, from which a PoSt with zero
// randomness can be made for each sector number of a full partition, counting from 1. Prints the
// sector's comm_r and how many numbers that is.
void write_sample_sector(CircuitId id, const std::string& folder);

}  // namespace cuzk
