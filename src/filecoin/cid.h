// Commitments as CIDs, which is how the chain and the miners write them.
//
// A commitment's CID is "b" and then, in lower-case base32 without padding, a fixed prefix followed
// by the 32 bytes of the commitment. The prefix says whether it commits to data or to a replica.
#pragma once

#include <string>

#include "base/bytes.h"

namespace cuzk {

enum class Commitment : uint8_t {
  kData,    // comm_d, whose CID starts with "baga".
  kReplica  // comm_r, whose CID starts with "bagb".
};

std::string to_cid(const Bytes32& commitment, Commitment kind);

// Fails with kInvalidInput and a message that starts with `name`.
Bytes32 parse_cid(std::string_view text, Commitment kind, std::string_view name);

}  // namespace cuzk
