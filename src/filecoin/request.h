// A request for a proof, as the API carries it. Nothing in it has been checked.
#pragma once

#include <string>
#include <vector>

#include "filecoin/catalog.h"

namespace cuzk {

struct Request {
  ProofKind kind = ProofKind::kPorep;
  uint64_t sector_size = 0;
  uint64_t registered_proof = 0;
  std::string vanilla_proof;  // PoRep
  // One for each sector of a PoSt, or for each partition of a SnapDeals proof.
  std::vector<std::string> vanilla_proofs;
  uint64_t sector_number = 0;
  uint64_t miner_id = 0;
  std::string randomness;
  uint32_t partition_index = 0;
  std::string comm_r_old;
  std::string comm_r_new;
  std::string comm_d_new;
};

}  // namespace cuzk
