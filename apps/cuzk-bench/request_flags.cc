#include "cuzk-bench/request_flags.h"

#include <absl/strings/ascii.h>

#include <map>

#include "base/error.h"
#include "base/file.h"
#include "base/hash.h"
#include "base/quote.h"
#include "filecoin/formats/base64.h"
#include "filecoin/formats/json.h"

namespace cuzk {
namespace {

ProofKind parse_type(const std::string& type) {
  static const std::map<std::string, std::string> kAliases = {
      {"porep-c2", "porep"},    {"seal-commit", "porep"},    {"snap-deals", "snap"},
      {"update", "snap"},       {"wpost", "window"},         {"window-post", "window"},
      {"windowpost", "window"}, {"winning-post", "winning"}, {"winningpost", "winning"}};
  const std::string name = absl::AsciiStrToLower(type);
  return parse_proof_kind(kAliases.contains(name) ? kAliases.at(name) : name);
}

std::string decode_hex(const char* flag, std::string_view text) {
  const std::optional<Bytes> bytes = from_hex(text.starts_with("0x") ? text.substr(2) : text);
  require(bytes.has_value(), ErrorCode::kInvalidInput, flag, ": ", quote(text), " is not hex");
  return std::string(as_text(*bytes));
}

// A JSON array holds an element in each string, as base64. Any other file is one element itself.
std::vector<std::string> read_vanilla_proofs(const std::string& path) {
  const std::string contents = read_file(path);
  std::optional<JsonDocument> json;
  std::vector<JsonValue> values;
  try {
    values = json.emplace(contents, path, nullptr).root().items();
  } catch (const Error&) {
    return {contents};
  }
  std::vector<std::string> elements;
  ThreadPool pool(1);
  for (const JsonValue& value : values) {
    const std::string name = concat(path, "[", elements.size(), "]");
    const std::string_view text = value.string();
    Bytes element(base64_size(text, name));
    decode_base64(text, name, element, pool);
    elements.emplace_back(as_text(element));
  }
  return elements;
}

Request request_from(const RequestFlags& flags) {
  require(!flags.type.empty(), ErrorCode::kInvalidInput, "give either --request or --type");
  Request request{.kind = parse_type(flags.type),
                  .sector_size = bytes_of(SectorSize::k32GiB),
                  .registered_proof = flags.registered_proof,
                  .sector_number = flags.sector_number,
                  .miner_id = flags.miner_id,
                  .randomness = decode_hex("--randomness", flags.randomness),
                  .partition_index = flags.partition,
                  .comm_r_old = decode_hex("--comm-r-old", flags.comm_r_old),
                  .comm_r_new = decode_hex("--comm-r-new", flags.comm_r_new),
                  .comm_d_new = decode_hex("--comm-d-new", flags.comm_d_new)};
  if (request.kind == ProofKind::kPorep) {
    require(!flags.c1_file.empty(), ErrorCode::kInvalidInput, "--type ", flags.type, " needs --c1");
    request.vanilla_proof = read_file(flags.c1_file);
  } else {
    require(!flags.vanilla_file.empty(), ErrorCode::kInvalidInput, "--type ", flags.type,
            " needs --vanilla");
    request.vanilla_proofs = read_vanilla_proofs(flags.vanilla_file);
  }
  return request;
}

}  // namespace

v1::SubmitProofRequest build_request(const RequestFlags& flags) {
  v1::SubmitProofRequest message;
  if (!flags.request_file.empty()) {
    require(message.ParseFromString(read_file(flags.request_file)), ErrorCode::kInvalidInput,
            flags.request_file, " is not a SubmitProofRequest in protobuf's binary form");
    return message;
  }
  message = to_message(request_from(flags));
  std::array<uint8_t, 8> name{};
  fill_from_system_random(name);
  message.set_request_id("bench-" + to_hex(name));
  return message;
}

}  // namespace cuzk
