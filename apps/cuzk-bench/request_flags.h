// The request that the flags of `cuzk-bench single` describe.
#pragma once

#include <optional>
#include <string>

#include "frontends/grpc/messages.h"

namespace cuzk {

// Either `request_file` is set, or `type` and those of the other fields that the type needs.
// typed_input.h says which forms the text fields may have.
struct RequestFlags {
  std::string request_file;
  std::string type;
  std::string c1_file;
  std::string vanilla_file;
  std::optional<uint64_t> registered_proof;  // By default the vanilla proofs show it.
  std::optional<uint64_t> sector_number;  // It defaults to the SectorNum of `c1_file`, or else 1.
  std::string miner = "1000";
  uint32_t partition = 0;
  std::string randomness = std::string(64, '0');
  std::string comm_r_old;
  std::string comm_r_new;
  std::string comm_d_new;
};

// Fails with a message that names the flag or the file. Whether the vanilla proofs are sound is
// left to the daemon.
v1::SubmitProofRequest build_request(const RequestFlags& flags);

}  // namespace cuzk
