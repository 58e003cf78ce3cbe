// Lotus's types, as its Go code writes them in JSON. Every reader fails with kInvalidInput.
#pragma once

#include <map>

#include "filecoin/request.h"
#include "frontends/lotus/json_rpc.h"

namespace cuzk::lotus {

// A worker that gives this as its session has left.
inline constexpr std::string_view kNilUuid = "00000000-0000-0000-0000-000000000000";
std::string random_uuid();

struct SectorId {
  friend bool operator==(const SectorId&, const SectorId&) = default;

  uint64_t miner = 0;
  uint64_t number = 0;
};
std::string sector_json(const SectorId& sector);

// The miner refers to a sealing call by this id, which we choose.
struct CallId {
  ProofKind kind = ProofKind::kPorep;  // It may also be kSnap.
  SectorId sector;
  std::string uuid;
};
std::string call_json(const CallId& call);

// Gives "SealCommit2" or "ProveReplicaUpdate2".
std::string_view sealing_method(ProofKind kind);

// This is what the first kStartBytes of a sealing call say.
struct SealingStart {
  std::string request_id;  // It is JSON text.
  ProofKind kind;
  SectorId sector;
  uint64_t seal_type;
};
// Gives nothing if the text does not start a sealing call. It never fails.
std::optional<SealingStart> read_sealing_start(std::string_view start);
// Gives the type of the proof that a sealing call asks for. Fails if cuzk does not make it.
ProofType sealing_type(ProofKind kind, uint64_t seal_type);
// Reads a whole SealCommit2 or ProveReplicaUpdate2.
Request read_sealing_call(const RpcRequest& call);

struct CallError {
  static constexpr uint64_t kUnknown = 0;
  static constexpr uint64_t kWorkerRestarted = 101;

  uint64_t code = kUnknown;
  std::string message;
};

// A sealing call ends with either a proof or an error.
struct CallResult {
  std::string proof;
  std::optional<CallError> error;
};
CallResult failed_call(uint64_t code, std::string_view message);
// These give the proof and the error as JSON values. Each may be null.
std::string proof_json(const CallResult& result);
std::string error_json(const CallResult& result);
std::string read_bytes(const JsonValue& base64);

struct SectorChallenge {
  uint64_t seal_type = 0;
  uint64_t number = 0;
  Bytes32 comm_r{};
  std::vector<uint64_t> leaves;
  bool is_updated = false;  // SnapDeals has updated it, so its files have other names.
};

struct PostCall {
  ProofType type;
  uint64_t miner = 0;
  std::vector<SectorChallenge> sectors;  // It has from one to a partition, in rising order.
  uint32_t partition_index = 0;
  std::string randomness;
};
// Reads a GenerateWindowPoSt or a GenerateWinningPoSt, as the chain will verify it: the sectors
// are sorted and not repeated, and their leaves are those of the masked randomness.
PostCall read_post_call(ProofKind kind, const RpcRequest& call);

// Gives the body that asks a storage host for one sector's vanilla proof.
std::string vanilla_request_json(const PostCall& call, const SectorChallenge& sector);
std::string post_result_json(const PostCall& call, ByteView proof);
std::string skipped_result_json(const PostCall& call,
                                const std::map<uint64_t, std::string>& skipped);

std::string task_types_json(const std::vector<ProofKind>& kinds);
// Makes the miner run at most `jobs` tasks of these kinds on the worker at a time.
std::string worker_info_json(std::string_view hostname, const std::vector<ProofKind>& kinds,
                             size_t jobs);

}  // namespace cuzk::lotus
