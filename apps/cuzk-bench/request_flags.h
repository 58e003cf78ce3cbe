// The request that the flags of `cuzk-bench single` describe.
#pragma once

#include <string>

#include "frontends/grpc/messages.h"

namespace cuzk {

// Either `request_file`, or `type` and the rest.
struct RequestFlags {
  std::string request_file;
  std::string type;
  std::string c1_file;
  std::string vanilla_file;
  uint64_t registered_proof = 0;
  uint64_t sector_number = 1;
  uint64_t miner_id = 1000;
  uint32_t partition = 0;
  // In hex.
  std::string randomness = std::string(64, '0');
  std::string comm_r_old;
  std::string comm_r_new;
  std::string comm_d_new;
};

// Fails with a message that names the flag or the file. Judging the contents is left to the daemon.
v1::SubmitProofRequest build_request(const RequestFlags& flags);

}  // namespace cuzk
