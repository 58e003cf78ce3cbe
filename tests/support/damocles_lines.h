// Task lines as damocles writes them, made from sample requests.
#pragma once

#include "filecoin/formats/base64.h"
#include "filecoin/formats/json.h"
#include "filecoin/request.h"
#include "frontends/damocles/stage.h"
#include "frontends/damocles/tasks.h"

namespace cuzk::damocles {

inline std::string json_bytes(std::string_view bytes) {
  std::string text = "[";
  for (const uint8_t byte : as_bytes(bytes)) text += std::to_string(byte) + ",";
  if (!bytes.empty()) text.pop_back();
  return text + "]";
}

inline std::string task_line(uint64_t id, std::string_view task) {
  return concat(R"({"id":)", id, R"(,"task":)", task, "}");
}

inline std::string proof_answer(uint64_t id, ProofKind kind, std::string_view proof) {
  return output_answer(id, proof_output(kind, proof));
}

inline std::string c2_task(const Request& request) {
  return concat(R"({"c1out":)", request.phase1, R"(,"prover_id":)", json_bytes(as_text(Bytes32{})),
                R"(,"sector_id":)", request.sector_number, R"(,"miner_id":)", request.miner_id,
                "}");
}

inline std::string snap_task(const Request& request) {
  std::string proofs;
  for (const std::string& proof : request.vanilla_proofs) {
    proofs += (proofs.empty() ? "" : ",") + json_bytes(proof);
  }
  return concat(R"({"registered_proof":"StackedDrg)",
                name_of(proof_type(request.kind, request.registered_proof).circuit.size),
                R"(V1","vannilla_proofs":[)", proofs, R"(],"comm_r_old":)",
                json_bytes(request.comm_r_old), R"(,"comm_r_new":)", json_bytes(request.comm_r_new),
                R"(,"comm_d_new":)", json_bytes(request.comm_d_new), "}");
}

inline std::string post_task(std::string_view proof_type, const Bytes32& seed,
                             const std::vector<PostSector>& sectors) {
  std::string replicas;
  for (const PostSector& sector : sectors) {
    replicas += concat(replicas.empty() ? "" : ",", R"({"sector_id":)", sector.number,
                       R"(,"comm_r":)", json_bytes(as_text(sector.comm_r)), R"(,"cache_dir":)",
                       sector.files.cache, R"(,"sealed_file":)", sector.files.sealed, "}");
  }
  return concat(R"({"miner_id":1000,"proof_type":")", proof_type, R"(","replicas":[)", replicas,
                R"(],"seed":)", json_bytes(as_text(seed)), "}");
}

}  // namespace cuzk::damocles
