#include "filecoin/cid.h"

#include <algorithm>

#include "base/quote.h"
#include "filecoin/formats/refuse.h"

namespace cuzk {
namespace {

constexpr std::string_view kBase32Digits = "abcdefghijklmnopqrstuvwxyz234567";

// The CID version, the codec, the hash function and the digest's length, each as a varint.
std::string_view cid_prefix(Commitment kind) {
  return kind == Commitment::kData ? "\x01\x81\xe2\x03\x92\x20\x20"
                                   : "\x01\x82\xe2\x03\x81\xe8\x02\x20";
}

std::optional<Bytes32> decode_cid(std::string_view text, Commitment kind) {
  if (text.size() != to_cid({}, kind).size()) return std::nullopt;
  Bytes bytes;
  uint32_t pending = 0;
  size_t bits = 0;
  for (const char digit : text.substr(1)) {
    pending = pending << 5 | (kBase32Digits.find(digit) & 31);
    bits += 5;
    if (bits < 8) continue;
    bits -= 8;
    bytes.push_back(static_cast<uint8_t>(pending >> bits));
  }
  Bytes32 commitment;
  std::copy_n(&bytes[cid_prefix(kind).size()], commitment.size(), commitment.begin());
  // Encoding it again checks the prefix, every digit and the spare bits of the last digit.
  if (to_cid(commitment, kind) != text) return std::nullopt;
  return commitment;
}

const char* describe_commitment(Commitment kind) {
  return kind == Commitment::kData ? "a data commitment (comm_d)" : "a replica commitment (comm_r)";
}

}  // namespace

std::string to_cid(const Bytes32& commitment, Commitment kind) {
  const std::string bytes = std::string(cid_prefix(kind)).append(as_text(commitment));
  std::string text = "b";
  uint32_t pending = 0;
  size_t bits = 0;
  for (const uint8_t byte : as_bytes(bytes)) {
    pending = pending << 8 | byte;
    for (bits += 8; bits >= 5; bits -= 5) text += kBase32Digits[pending >> (bits - 5) & 31];
  }
  if (bits > 0) text += kBase32Digits[pending << (5 - bits) & 31];
  return text;
}

Bytes32 parse_cid(std::string_view text, Commitment kind, std::string_view name) {
  if (const std::optional<Bytes32> commitment = decode_cid(text, kind)) return *commitment;
  const Commitment other = kind == Commitment::kData ? Commitment::kReplica : Commitment::kData;
  if (decode_cid(text, other)) {
    refuse(name, ": is the CID of ", describe_commitment(other), ", not of ",
           describe_commitment(kind));
  }
  refuse(name, ": ", quote(text), " is not the CID of ", describe_commitment(kind));
}

}  // namespace cuzk
