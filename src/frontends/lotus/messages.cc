#include "frontends/lotus/messages.h"

#include "base/hash.h"
#include "filecoin/cid.h"
#include "filecoin/formats/base64.h"

namespace cuzk::lotus {
namespace {

// Joins the items, as `write` gives them, with commas.
template <class List, class Write>
std::string joined(const List& items, const Write& write) {
  std::string text;
  for (const auto& item : items) text.append(text.empty() ? "" : ",").append(write(item));
  return text;
}

std::string task_type_json(ProofKind kind) {
  constexpr std::array kNames = {"seal/v0/commit/2", "seal/v0/provereplicaupdate/2",
                                 "post/v0/windowproof", "post/v0/winningproof"};
  return json_string(kNames.at(static_cast<size_t>(kind) - 1));
}

std::string bytes_json(ByteView bytes) {
  return bytes.empty() ? "null" : '"' + to_base64(bytes) + '"';
}

Bytes32 read_cid(const JsonValue& json, Commitment kind, std::string_view name) {
  return parse_cid(json["/"].string(), kind, name);
}

SectorId read_sector(const JsonValue& reference) {
  return {reference["ID"]["Miner"].integer(), reference["ID"]["Number"].integer()};
}

Request request_for(ProofKind kind, const JsonValue& reference) {
  const ProofType seal = proof_type(ProofKind::kPorep, reference["ProofType"].integer());
  const SectorId sector = read_sector(reference);
  return {.kind = kind,
          .sector_size = bytes_of(seal.circuit.size),
          .registered_proof = kind == ProofKind::kPorep
                                  ? seal.number
                                  : default_registered_proof({kind, seal.circuit.size}),
          .sector_number = sector.number,
          .miner_id = sector.miner};
}

Request read_commit(const std::vector<JsonValue>& params) {
  Request request = request_for(ProofKind::kPorep, params[0]);
  request.phase1 = read_bytes(params[1]);
  return request;
}

Request read_update(const std::vector<JsonValue>& params) {
  Request request = request_for(ProofKind::kSnap, params[0]);
  request.comm_r_old = as_text(read_cid(params[1], Commitment::kReplica, "sectorKey"));
  request.comm_r_new = as_text(read_cid(params[2], Commitment::kReplica, "newSealed"));
  request.comm_d_new = as_text(read_cid(params[3], Commitment::kData, "newUnsealed"));
  const size_t count =
      shape_of(proof_type(ProofKind::kSnap, request.registered_proof).circuit).partitions;
  for (const JsonValue& partition : params[4].items(count, "partitions")) {
    request.vanilla_proofs.push_back(read_bytes(partition));
  }
  return request;
}

SectorChallenge read_challenge(const JsonValue& json, size_t leaves) {
  SectorChallenge sector{.seal_type = json["SealProof"].integer(),
                         .number = json["SectorNumber"].integer(),
                         .comm_r = read_cid(json["SealedCID"], Commitment::kReplica, "SealedCID"),
                         .is_updated = json["Update"].boolean()};
  for (const JsonValue& leaf : json["Challenge"].items(leaves, "leaves")) {
    sector.leaves.push_back(leaf.integer());
  }
  return sector;
}

std::string post_json(uint64_t type, ByteView proof) {
  return concat(R"({"PoStProof":)", type, R"(,"ProofBytes":)", bytes_json(proof), "}");
}

}  // namespace

std::string random_uuid() {
  std::array<uint8_t, 16> bytes{};
  fill_from_system_random(bytes);
  bytes[6] = (bytes[6] & 0x0f) | 0x40;  // This marks a random UUID, of version 4.
  bytes[8] = (bytes[8] & 0x3f) | 0x80;
  std::string text = to_hex(bytes);
  for (const size_t place : {8, 13, 18, 23}) text.insert(place, "-");
  return text;
}

std::string sector_json(const SectorId& sector) {
  return concat(R"({"Miner":)", sector.miner, R"(,"Number":)", sector.number, "}");
}

std::string call_json(const CallId& call) {
  return concat(R"({"Sector":)", sector_json(call.sector), R"(,"ID":")", call.uuid, "\"}");
}

std::string_view sealing_method(ProofKind kind) {
  return kind == ProofKind::kPorep ? "SealCommit2" : "ProveReplicaUpdate2";
}

std::optional<SealingStart> read_sealing_start(std::string_view start) try {
  const std::optional<std::string> text = cut_after_first_param(start);
  if (!text) return std::nullopt;
  const RpcRequest call(*text);
  const JsonValue reference = call.params(1)[0];
  for (const ProofKind kind : {ProofKind::kPorep, ProofKind::kSnap}) {
    if (call.method() != sealing_method(kind)) continue;
    return SealingStart{call.id(), kind, read_sector(reference), reference["ProofType"].integer()};
  }
  return std::nullopt;
} catch (const Error&) {
  return std::nullopt;
}

Request read_sealing_call(const RpcRequest& call) {
  return call.method() == sealing_method(ProofKind::kPorep) ? read_commit(call.params(2))
                                                            : read_update(call.params(5));
}

std::string proof_json(const CallResult& result) { return bytes_json(as_bytes(result.proof)); }

std::string error_json(const CallResult& result) {
  if (!result.error) return "null";
  return concat(R"({"Code":)", result.error->code, R"(,"Message":)",
                json_string(result.error->message), "}");
}

std::string read_bytes(const JsonValue& base64) {
  constexpr std::string_view kName = "a byte string";
  std::string bytes(base64_size(base64.string(), kName), '\0');
  ThreadPool pool(1);
  decode_base64(base64.string(), kName, {reinterpret_cast<uint8_t*>(bytes.data()), bytes.size()},
                pool);
  return bytes;
}

PostCall read_post_call(ProofKind kind, const RpcRequest& call) {
  const bool is_window = kind == ProofKind::kWindow;
  const std::vector<JsonValue> params = call.params(is_window ? 5 : 4);
  PostCall post{.type = proof_type(kind, params[0].integer()),
                .miner = params[1].integer(),
                .randomness = read_bytes(params.back())};
  if (is_window) {
    if (params[3].integer() > UINT32_MAX) params[3].refuse("is too large for a partition's index");
    post.partition_index = static_cast<uint32_t>(params[3].integer());
  }
  const Shape& shape = shape_of(post.type.circuit);
  const std::vector<JsonValue> sectors = params[2].items();
  const size_t most = is_window ? shape.slots : 1;
  if (sectors.empty() || sectors.size() > most) {
    params[2].refuse("has ", sectors.size(), " sectors, but this proof takes from 1 to ", most);
  }
  for (const JsonValue& sector : sectors) {
    post.sectors.push_back(read_challenge(sector, is_window ? shape.challenges : shape.slots));
  }
  return post;
}

std::string vanilla_request_json(const PostCall& call, const SectorChallenge& sector) {
  return concat(R"({"Miner":)", call.miner, R"(,"Sector":{"SealProof":)", sector.seal_type,
                R"(,"SectorNumber":)", sector.number, R"(,"SealedCID":{"/":")",
                to_cid(sector.comm_r, Commitment::kReplica), R"("},"Challenge":[)",
                joined(sector.leaves, [](uint64_t leaf) { return std::to_string(leaf); }),
                R"(],"Update":)", sector.is_updated ? "true" : "false", R"(},"ProofType":)",
                call.type.number, "}");
}

std::string post_result_json(const PostCall& call, ByteView proof) {
  const std::string post = post_json(call.type.number, proof);
  if (call.type.circuit.kind == ProofKind::kWinning) return '[' + post + ']';
  return concat(R"({"PoStProofs":)", post, R"(,"Skipped":null})");
}

std::string skipped_result_json(const PostCall& call, const std::vector<uint64_t>& sectors) {
  const auto write = [&](uint64_t number) { return sector_json({call.miner, number}); };
  return concat(R"({"PoStProofs":)", post_json(0, {}), R"(,"Skipped":[)", joined(sectors, write),
                "]}");
}

std::string task_types_json(const std::vector<ProofKind>& kinds) {
  return '{' + joined(kinds, [](ProofKind kind) { return task_type_json(kind) + ":{}"; }) + '}';
}

// Each task asks for one thread and one share of a made-up memory, of which there are `jobs`. Lotus
// looks up every task by its sector's seal type, and charges its own figures for a type that is
// left out. That keeps the sealing of the non-interactive types, 15 to 19, away from us at real
// sector sizes. The PoSts of such sectors are like any others, so the PoSt tasks list those types
// too.
std::string worker_info_json(std::string_view hostname, const std::vector<ProofKind>& kinds,
                             size_t jobs) {
  constexpr uint64_t kShare = uint64_t{2} << 30;
  const auto write = [&](ProofKind kind) {
    const int seal_types = kind == ProofKind::kWindow || kind == ProofKind::kWinning ? 20 : 15;
    std::string needs;
    for (int seal = 0; seal < seal_types; ++seal) {
      needs += concat(seal == 0 ? "\"" : ",\"", seal, R"(":{"MinMemory":)", kShare,
                      R"(,"MaxMemory":)", kShare, R"(,"GPUUtilization":0,"MaxParallelism":1,)",
                      R"("MaxParallelismGPU":0,"BaseMinMemory":0,"MaxConcurrent":0})");
    }
    return task_type_json(kind) + ":{" + needs + '}';
  };
  return concat(R"({"Hostname":)", json_string(hostname),
                R"(,"IgnoreResources":false,"Resources":{"MemPhysical":)", jobs * kShare,
                R"(,"MemUsed":0,"MemSwap":0,"MemSwapUsed":0,"CPUs":)", jobs,
                R"(,"GPUs":[],"Resources":{)", joined(kinds, write), "}}}");
}

}  // namespace cuzk::lotus
