#include "cuzk-bench/typed_input.h"

#include <absl/strings/ascii.h>
#include <absl/strings/escaping.h>

#include <algorithm>

#include "base/quote.h"
#include "filecoin/formats/refuse.h"
#include "filecoin/formats/unexpected.h"
#include "filecoin/id_address.h"

namespace cuzk {
namespace {

std::string trimmed(std::string_view text) {
  return std::string(absl::StripAsciiWhitespace({text.data(), text.size()}));
}

std::optional<Bytes> decode_hex(std::string_view text) {
  return from_hex(text.starts_with("0x") || text.starts_with("0X") ? text.substr(2) : text);
}

Bytes32 exactly_32_bytes(std::string_view flag, ByteView bytes) {
  Bytes32 result;
  if (bytes.size() != result.size()) refuse(flag, ": has ", bytes.size(), " bytes, not 32");
  std::ranges::copy(bytes, result.begin());
  return result;
}

}  // namespace

uint64_t parse_miner(std::string_view flag, std::string_view text) {
  const std::string name = absl::AsciiStrToLower(trimmed(text));
  std::optional<uint64_t> number = parse_id_address(name);
  if (!number) number = parse_id_address("f0" + name);  // It may be a bare number.
  if (!number) {
    refuse(flag, ": ", quote(text), " is neither a number nor an ID address such as f01000");
  }
  return *number;
}

Bytes32 parse_commitment(std::string_view flag, std::string_view text, Commitment kind) {
  const std::string value = absl::AsciiStrToLower(trimmed(text));
  if (value.starts_with("bag")) return parse_cid(value, kind, flag);
  const std::optional<Bytes> bytes = decode_hex(value);
  if (!bytes) refuse(flag, ": ", quote(text), " is neither hex nor the CID of a commitment");
  return exactly_32_bytes(flag, *bytes);
}

Bytes32 Commdr::get(Commitment kind) const {
  const std::string label = kind == Commitment::kData ? "d:" : "r:";
  const std::string text = absl::AsciiStrToLower(contents_);
  const size_t start = text.find(label);
  if (start == std::string::npos) {
    refuse(path_, ": has no ", label, "CID, so it ", is_not("a list of commitments", contents_));
  }
  if (text.rfind(label) != start) refuse(path_, ": has more than one ", label, "CID");
  std::string value;
  std::istringstream(text.substr(start + label.size())) >> value;
  return parse_commitment(path_, value, kind);
}

Bytes32 parse_randomness(std::string_view flag, std::string_view text) {
  const std::string value = trimmed(text);
  std::optional<Bytes> bytes = decode_hex(value);
  // The base64 of 32 bytes ends in "=", so it is never mistaken for hex.
  if (std::string decoded; value.ends_with('=') && absl::Base64Unescape(value, &decoded)) {
    bytes.emplace(decoded.begin(), decoded.end());
  }
  if (!bytes) refuse(flag, ": ", quote(text), " is neither hex nor base64");
  Bytes32 randomness = exactly_32_bytes(flag, *bytes);
  randomness.back() &= 0x3f;
  return randomness;
}

}  // namespace cuzk
