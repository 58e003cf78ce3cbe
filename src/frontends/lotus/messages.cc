#include "frontends/lotus/messages.h"

#include "base/hash.h"
#include "base/json_writer.h"
#include "base/log.h"
#include "filecoin/challenges.h"
#include "filecoin/cid.h"
#include "filecoin/formats/base64.h"

namespace cuzk::lotus {
namespace {

// The last five are the non-interactive ones.
constexpr uint64_t kSealTypes = 20;

std::string_view task_type_of(ProofKind kind) {
  constexpr std::array kNames = {"seal/v0/commit/2", "seal/v0/provereplicaupdate/2",
                                 "post/v0/windowproof", "post/v0/winningproof"};
  return kNames.at(static_cast<size_t>(kind) - 1);
}

std::optional<std::string> base64_or_null(ByteView bytes) {
  return bytes.empty() ? std::nullopt : std::optional(to_base64(bytes));
}

Bytes32 read_cid(const JsonValue& json, Commitment kind, std::string_view name) {
  return parse_cid(json["/"].string(), kind, name);
}

SectorId read_sector(const JsonValue& reference) {
  return {reference["ID"]["Miner"].integer(), reference["ID"]["Number"].integer()};
}

Request request_for(ProofKind kind, const JsonValue& reference) {
  const ProofType type = sealing_type(kind, reference["ProofType"].integer());
  const SectorId sector = read_sector(reference);
  return {.kind = kind,
          .sector_size = bytes_of(type.circuit.size),
          .registered_proof = type.number,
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

// Lotus masks and sorts before it calls, and then the leaves that it names must be the chain's.
// After any other caller's mistake they would not be, so the right ones take their place.
void make_canonical(PostCall& post) {
  Bytes32 randomness{};
  if (post.randomness.size() != randomness.size()) {
    refuse("randomness: has ", post.randomness.size(), " bytes, not ", randomness.size());
  }
  std::ranges::copy(as_bytes(post.randomness), randomness.begin());
  const bool is_masked = randomness.back() >> 6 == 0;
  std::vector<SectorChallenge>& sectors = post.sectors;
  const auto is_no_rise = [](const auto& a, const auto& b) { return a.number >= b.number; };
  const bool was_canonical =
      is_masked && std::ranges::adjacent_find(sectors, is_no_rise) == sectors.end();
  std::ranges::sort(sectors, {}, &SectorChallenge::number);
  const auto is_repeat = [](const SectorChallenge& a, const SectorChallenge& b) {
    if (a.number == b.number && a.comm_r != b.comm_r) {
      refuse("sector ", a.number, " is listed twice, with different commitments");
    }
    return a.number == b.number;
  };
  sectors.erase(std::unique(sectors.begin(), sectors.end(), is_repeat), sectors.end());
  for (size_t i = 0; i < sectors.size(); ++i) {
    std::vector<uint64_t> leaves =
        post_challenges(post.type, randomness, sectors[i].number, post.partition_index, i);
    if (was_canonical && leaves != sectors[i].leaves) {
      refuse("the challenges of sector ", sectors[i].number, " do not follow from the randomness, ",
             "the proof type ", post.type.number, " and the partition's index");
    }
    sectors[i].leaves = std::move(leaves);
  }
}

std::string post_json(uint64_t type, ByteView proof) {
  return json_object("PoStProof", type, "ProofBytes", base64_or_null(proof));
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
  return json_object("Miner", sector.miner, "Number", sector.number);
}

std::string call_json(const CallId& call) {
  return json_object("Sector", RawJson{sector_json(call.sector)}, "ID", call.uuid);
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

// An update is the same whichever way its sector was sealed.
ProofType sealing_type(ProofKind kind, uint64_t seal_type) {
  if (kind == ProofKind::kPorep || seal_type >= kSealTypes) {
    return proof_type(ProofKind::kPorep, seal_type);
  }
  return proof_type(kind, seal_type % kSectorSizes.size());
}

Request read_sealing_call(const RpcRequest& call) {
  return call.method() == sealing_method(ProofKind::kPorep) ? read_commit(call.params(2))
                                                            : read_update(call.params(5));
}

CallResult failed_call(uint64_t code, std::string_view message) {
  return {.error = CallError{code, printable(message)}};
}

std::string proof_json(const CallResult& result) {
  return json_of(base64_or_null(as_bytes(result.proof)));
}

std::string error_json(const CallResult& result) {
  if (!result.error) return json_of(nullptr);
  return json_object("Code", result.error->code, "Message", result.error->message);
}

std::string read_bytes(const JsonValue& base64) {
  constexpr std::string_view kName = "a byte string";
  std::string bytes(base64_size(base64.string(), kName), '\0');
  ThreadPool pool(bytes.size() > size_t{4} << 20 ? 4 : 1);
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
  make_canonical(post);
  return post;
}

std::string vanilla_request_json(const PostCall& call, const SectorChallenge& sector) {
  const std::string cid = json_object("/", to_cid(sector.comm_r, Commitment::kReplica));
  const std::string challenge =
      json_object("SealProof", sector.seal_type, "SectorNumber", sector.number, "SealedCID",
                  RawJson{cid}, "Challenge", sector.leaves, "Update", sector.is_updated);
  return json_object("Miner", call.miner, "Sector", RawJson{challenge}, "ProofType",
                     call.type.number);
}

std::string post_result_json(const PostCall& call, ByteView proof) {
  const std::string post = post_json(call.type.number, proof);
  if (call.type.circuit.kind == ProofKind::kWinning) return json_of(std::vector{RawJson{post}});
  return json_object("PoStProofs", RawJson{post}, "Skipped", nullptr);
}

std::string skipped_result_json(const PostCall& call,
                                const std::map<uint64_t, std::string>& skipped) {
  JsonLineWriter json;
  const auto write = [&](const auto& entry) {
    json.value(RawJson{sector_json({call.miner, entry.first})});
  };
  json.object("PoStProofs", RawJson{post_json(0, {})}, "Skipped", json.array(skipped, write));
  return json.written();
}

std::string task_types_json(const std::vector<ProofKind>& kinds) {
  JsonLineWriter json;
  json.value(
      json.map(kinds, [&](ProofKind kind) { json.field(task_type_of(kind), RawJson{"{}"}); }));
  return json.written();
}

// Each task asks for one thread and one share of a made-up memory, of which there are `jobs`. Lotus
// looks up every task by its sector's seal type. Leaving a type out would not keep its tasks away,
// so all are listed, and a C2 that cuzk cannot make is refused by name.
std::string worker_info_json(std::string_view hostname, const std::vector<ProofKind>& kinds,
                             size_t jobs) {
  constexpr uint64_t kShare = uint64_t{2} << 30;
  const std::string needs =
      json_object("MinMemory", kShare, "MaxMemory", kShare, "GPUUtilization", 0, "MaxParallelism",
                  1, "MaxParallelismGPU", 0, "BaseMinMemory", 0, "MaxConcurrent", 0);
  JsonLineWriter json;
  const auto write_task = [&](ProofKind kind) {
    json.value(task_type_of(kind));
    json.object([&] {
      for (uint64_t seal = 0; seal < kSealTypes; ++seal) {
        json.field(std::to_string(seal), RawJson{needs});
      }
    });
  };
  json.object("Hostname", hostname, "IgnoreResources", false, "Resources", [&] {
    json.object("MemPhysical", jobs * kShare, "MemUsed", 0, "MemSwap", 0, "MemSwapUsed", 0, "CPUs",
                jobs, "GPUs", std::vector<std::string>(), "Resources", json.map(kinds, write_task));
  });
  return json.written();
}

}  // namespace cuzk::lotus
