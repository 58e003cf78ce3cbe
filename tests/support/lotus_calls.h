// The parameters of Lotus's calls as its Go code writes them, made from sample requests.
#pragma once

#include "filecoin/challenges.h"
#include "filecoin/cid.h"
#include "filecoin/formats/base64.h"
#include "frontends/lotus/messages.h"

namespace cuzk::lotus {

inline std::string cid_json(std::string_view commitment, Commitment kind) {
  Bytes32 bytes{};
  std::ranges::copy(as_bytes(commitment), bytes.begin());
  return concat(R"({"/":")", to_cid(bytes, kind), "\"}");
}

inline uint64_t seal_type_of(const Request& request) {
  const SectorSize size = proof_type(request.kind, request.registered_proof).circuit.size;
  return default_registered_proof({ProofKind::kPorep, size});
}

// The parameters of the SealCommit2 or ProveReplicaUpdate2 that asks for this request.
inline std::string sealing_params(const Request& request) {
  const std::string start =
      concat(R"({"ID":{"Miner":)", request.miner_id, R"(,"Number":)", request.sector_number,
             R"(},"ProofType":)", seal_type_of(request), "},");
  if (request.kind == ProofKind::kPorep) {
    return concat(start, '"', to_base64(as_bytes(request.phase1)), '"');
  }
  std::string partitions;
  for (const std::string& partition : request.vanilla_proofs) {
    partitions += concat(partitions.empty() ? "" : ",", '"', to_base64(as_bytes(partition)), '"');
  }
  return concat(start, cid_json(request.comm_r_old, Commitment::kReplica), ',',
                cid_json(request.comm_r_new, Commitment::kReplica), ',',
                cid_json(request.comm_d_new, Commitment::kData), ",[", partitions, ']');
}

// A PoSt's vanilla proof starts with its sector's number and comm_r.
inline uint64_t sector_number_of(std::string_view element) {
  return load_little_endian<uint64_t>(as_bytes(element).data());
}

// The call that asks for the proof of this PoSt's request.
inline PostCall post_call_of(const Request& request) {
  PostCall call{.type = proof_type(request.kind, request.registered_proof),
                .miner = request.miner_id,
                .partition_index = request.partition_index,
                .randomness = request.randomness};
  Bytes32 randomness{};
  std::ranges::copy(as_bytes(request.randomness), randomness.begin());
  for (const std::string& element : request.vanilla_proofs) {
    SectorChallenge sector{seal_type_of(request), sector_number_of(element)};
    std::ranges::copy(as_bytes(element).subspan(8, 32), sector.comm_r.begin());
    sector.leaves = post_challenges(call.type, randomness, sector.number, request.partition_index,
                                    call.sectors.size());
    call.sectors.push_back(sector);
  }
  return call;
}

inline std::string challenge_json(const SectorChallenge& sector) {
  std::string leaves;
  for (const uint64_t leaf : sector.leaves) leaves += concat(leaves.empty() ? "" : ",", leaf);
  return concat(R"({"SealProof":)", sector.seal_type, R"(,"SectorNumber":)", sector.number,
                R"(,"SealedCID":)", cid_json(as_text(sector.comm_r), Commitment::kReplica),
                R"(,"Challenge":[)", leaves, R"(],"Update":)",
                sector.is_updated ? "true}" : "false}");
}

// The parameters of GenerateWindowPoSt or GenerateWinningPoSt.
inline std::string post_params(const PostCall& call) {
  std::string list;
  for (const SectorChallenge& sector : call.sectors) {
    list += (list.empty() ? "" : ",") + challenge_json(sector);
  }
  const bool is_window = call.type.circuit.kind == ProofKind::kWindow;
  return concat(call.type.number, ',', call.miner, ",[", list, "],",
                is_window ? concat(call.partition_index, ',') : "", '"',
                to_base64(as_bytes(call.randomness)), '"');
}

}  // namespace cuzk::lotus
