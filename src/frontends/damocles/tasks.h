// The lines that damocles exchanges with an external processor. tasks.cc has their format.
#pragma once

#include <optional>
#include <variant>

#include "filecoin/request.h"
#include "sectors/vanilla.h"

namespace cuzk::damocles {

// Gives damocles's name for the stage that makes this kind of proof, such as "c2".
std::string_view stage_name(ProofKind kind);

// A PoSt comes as the paths of its sectors, whose vanilla proofs are yet to be made.
struct PostTask {
  ProofType type;
  uint64_t miner_id = 0;
  Bytes32 randomness{};
  std::vector<PostSector> sectors;  // There is at least one, and their numbers strictly ascend.
};

// PoRep and SnapDeals come with their vanilla proofs, ready for the daemon.
using Task = std::variant<Request, PostTask>;

// Fails with kInvalidInput and a message that names the field and the cause.
Task read_task(ProofKind kind, std::string line);

// These return the JSON text of an answer's output. `proof` is the proofs of all the partitions,
// joined.
std::string proof_output(ProofKind kind, std::string_view proof);
std::string faults_output(const std::map<uint64_t, std::string>& faults);

}  // namespace cuzk::damocles
