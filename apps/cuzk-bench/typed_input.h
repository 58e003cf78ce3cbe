// Values and files in the forms in which people have them. Each function fails with a message that
// starts with `flag` or names the file.
#pragma once

#include <string>

#include "base/input_file.h"
#include "filecoin/cid.h"

namespace cuzk {

// Reads a number, or an ID address such as "f01000" or "t01000".
uint64_t parse_miner(std::string_view flag, std::string_view text);

// Reads a CID, or 32 bytes in hex.
Bytes32 parse_commitment(std::string_view flag, std::string_view text, Commitment kind);

// Reads a file that holds a sector's two commitments as "d:CID r:CID".
class Commdr {
 public:
  explicit Commdr(const std::string& path) : path_(path), contents_(read_input_file(path)) {}
  Bytes32 get(Commitment kind) const;

 private:
  std::string path_;
  std::string contents_;
};

// Reads 32 bytes in hex or base64. The top two bits are cleared, as a miner clears them in the
// chain's randomness before it proves.
Bytes32 parse_randomness(std::string_view flag, std::string_view text);

}  // namespace cuzk
