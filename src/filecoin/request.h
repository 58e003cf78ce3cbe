// A request for a proof, whichever protocol brought it. Nothing in it has been checked.
#pragma once

#include <string>
#include <vector>

#include "base/buffer.h"
#include "base/thread_pool.h"
#include "filecoin/catalog.h"

namespace cuzk {

// This is what a protocol puts around a PoRep's input. Opening tens of megabytes is too slow for a
// frontend's event loop, so it is done when the job is read. A failed request can then also be
// saved just as it came.
struct Envelope {
  const char* name;  // Errors call the contents this.
  // Fails with kInvalidInput.
  Buffer<uint8_t> (*open)(std::string_view bytes, ThreadPool& pool);
};

struct Request {
  ProofKind kind = ProofKind::kPorep;
  uint64_t sector_size = 0;
  uint64_t registered_proof = 0;
  // This is a PoRep's input: the JSON that commit phase 1 writes, in `envelope` if that is set.
  std::string phase1;
  const Envelope* envelope = nullptr;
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
