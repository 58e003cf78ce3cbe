#include "cuzk-bench/request_flags.h"

#include "base/error.h"
#include "base/hash.h"
#include "cuzk-bench/proof_types.h"
#include "cuzk-bench/typed_input.h"
#include "filecoin/formats/base64.h"
#include "filecoin/formats/json.h"
#include "filecoin/formats/unexpected.h"
#include "frontends/grpc/envelope.h"

namespace cuzk {
namespace {

// Returns the request's field for a flag that need not be given.
std::string commitment_field(std::string_view flag, std::string_view text, Commitment kind) {
  return text.empty() ? "" : std::string(as_text(parse_commitment(flag, text, kind)));
}

// A JSON array holds an element in each string, as base64. A binary file is one element itself.
std::vector<std::string> read_vanilla_proofs(const std::string& path) {
  const std::string contents = read_input_file(path);
  std::optional<JsonDocument> json;
  std::vector<JsonValue> values;
  try {
    values = json.emplace(contents, path, nullptr).root().items();
  } catch (const Error&) {
    // An element starts with a sector number, whose first byte may look like JSON's.
    if (starts_like_json(contents) && contents.find('\0') == std::string::npos) throw;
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

// The file holds either the wrapper that Curio sends, or phase 1's own JSON.
void read_phase1_file(const RequestFlags& flags, Request& request) {
  request.phase1 = read_input_file(flags.c1_file);
  if (!starts_like_json(request.phase1)) {
    refuse(flags.c1_file, ": ", is_not("the JSON of commit phase 1", request.phase1));
  }
  ThreadPool pool;
  const JsonDocument json(request.phase1, flags.c1_file, &pool);
  const std::optional<JsonValue> number = json.root().find("SectorNum");
  if (number && !flags.sector_number) request.sector_number = number->integer();
  if (!json.root().find("vanilla_proofs")) request.envelope = &kCurioEnvelope;
}

Request request_from(const RequestFlags& flags) {
  require(!flags.type.empty(), ErrorCode::kInvalidInput, "give either --request or --type");
  Request request{.kind = parse_proof_kind(flags.type),
                  .sector_size = bytes_of(SectorSize::k32GiB),
                  .registered_proof = flags.registered_proof.value_or(0),
                  .sector_number = flags.sector_number.value_or(1),
                  .miner_id = parse_miner("--miner-id", flags.miner),
                  .partition_index = flags.partition};
  // A script may pass every flag for every kind, so the flags that a kind ignores are not checked.
  if (request.kind == ProofKind::kSnap) {
    request.comm_r_old = commitment_field("--comm-r-old", flags.comm_r_old, Commitment::kReplica);
    request.comm_r_new = commitment_field("--comm-r-new", flags.comm_r_new, Commitment::kReplica);
    request.comm_d_new = commitment_field("--comm-d-new", flags.comm_d_new, Commitment::kData);
  } else if (request.kind != ProofKind::kPorep) {
    request.randomness = as_text(parse_randomness("--randomness", flags.randomness));
  }
  if (request.kind == ProofKind::kPorep) {
    require(!flags.c1_file.empty(), ErrorCode::kInvalidInput, "--type ", flags.type, " needs --c1");
    read_phase1_file(flags, request);
  } else {
    require(!flags.vanilla_file.empty(), ErrorCode::kInvalidInput, "--type ", flags.type,
            " needs --vanilla");
    request.vanilla_proofs = read_vanilla_proofs(flags.vanilla_file);
    if (!flags.registered_proof) request.registered_proof = infer_proof_type(request);
  }
  return request;
}

}  // namespace

v1::SubmitProofRequest build_request(const RequestFlags& flags) {
  v1::SubmitProofRequest message;
  if (!flags.request_file.empty()) {
    const std::string contents = read_input_file(flags.request_file);
    if (!message.ParseFromString(contents)) {
      refuse(flags.request_file, ' ',
             is_not("a SubmitProofRequest in protobuf's binary form", contents));
    }
    return message;
  }
  message = to_message(request_from(flags));
  std::array<uint8_t, 8> name{};
  fill_from_system_random(name);
  message.set_request_id("bench-" + to_hex(name));
  return message;
}

}  // namespace cuzk
