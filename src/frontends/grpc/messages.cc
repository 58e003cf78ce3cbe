#include "frontends/grpc/messages.h"

#include "base/error.h"
#include "frontends/grpc/envelope.h"

namespace cuzk {

static_assert(static_cast<int>(ProofKind::kPorep) == v1::POREP_SEAL_COMMIT &&
              static_cast<int>(ProofKind::kSnap) == v1::SNAP_DEALS_UPDATE &&
              static_cast<int>(ProofKind::kWindow) == v1::WINDOW_POST_PARTITION &&
              static_cast<int>(ProofKind::kWinning) == v1::WINNING_POST);

Request take_request(v1::SubmitProofRequest& message) {
  const int kind = message.proof_kind();
  require(kind != v1::PROOF_KIND_UNSPECIFIED && v1::ProofKind_IsValid(kind),
          ErrorCode::kInvalidInput, "proof_kind is ", kind,
          ", but must be 1 (PoRep), 2 (SnapDeals), 3 (WindowPoSt) or 4 (WinningPoSt)");
  auto& elements = *message.mutable_vanilla_proofs();
  return {
      .kind = static_cast<ProofKind>(kind),
      .sector_size = message.sector_size(),
      .registered_proof = message.registered_proof(),
      .phase1 = std::move(*message.mutable_vanilla_proof()),
      .envelope = &kCurioEnvelope,
      .vanilla_proofs = {std::make_move_iterator(elements.begin()),
                         std::make_move_iterator(elements.end())},
      .sector_number = message.sector_number(),
      .miner_id = message.miner_id(),
      .randomness = std::move(*message.mutable_randomness()),
      .partition_index = message.partition_index(),
      .comm_r_old = std::move(*message.mutable_comm_r_old()),
      .comm_r_new = std::move(*message.mutable_comm_r_new()),
      .comm_d_new = std::move(*message.mutable_comm_d_new()),
  };
}

v1::SubmitProofRequest to_message(Request request) {
  v1::SubmitProofRequest message;
  message.set_proof_kind(static_cast<v1::ProofKind>(request.kind));
  message.set_sector_size(request.sector_size);
  message.set_registered_proof(request.registered_proof);
  const bool is_bare = request.kind == ProofKind::kPorep && request.envelope == nullptr;
  message.set_vanilla_proof(
      is_bare ? in_curio_envelope(request.phase1, request.sector_number, request.sector_size)
              : std::move(request.phase1));
  for (std::string& element : request.vanilla_proofs)
    message.add_vanilla_proofs(std::move(element));
  message.set_sector_number(request.sector_number);
  message.set_miner_id(request.miner_id);
  message.set_randomness(std::move(request.randomness));
  message.set_partition_index(request.partition_index);
  message.set_comm_r_old(std::move(request.comm_r_old));
  message.set_comm_r_new(std::move(request.comm_r_new));
  message.set_comm_d_new(std::move(request.comm_d_new));
  return message;
}

v1::ErrorKind error_kind_of(const Error& error) {
  switch (error.code()) {
    case ErrorCode::kInvalidInput:
      return v1::ERROR_KIND_INVALID_INPUT;
    case ErrorCode::kKey:
      return v1::ERROR_KIND_KEY;
    case ErrorCode::kDevice:
      return v1::ERROR_KIND_DEVICE;
    case ErrorCode::kOutOfMemory:
      return v1::ERROR_KIND_OUT_OF_MEMORY;
    case ErrorCode::kCancelled:
      return v1::ERROR_KIND_CANCELLED;
    case ErrorCode::kStopping:
      return v1::ERROR_KIND_STOPPING;
    default:
      return v1::ERROR_KIND_OTHER;
  }
}

}  // namespace cuzk
