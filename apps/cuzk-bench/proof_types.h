// Proof types as people name them, and as an input shows them.
#pragma once

#include "filecoin/request.h"

namespace cuzk {

// Returns the name that Lotus has for it, such as "StackedDrgWindow32GiBV1_1".
std::string name_of(const ProofType& type);

// Reads a number, which is not checked, or in either case a type's name, or a sector size, which
// stands for the type that the network uses today. Fails with kInvalidInput.
uint64_t parse_proof_type(ProofKind kind, std::string_view text);

// Returns the type that the vanilla proofs of a PoSt or an update were made for. If they do not
// show it, returns today's type for 32 GiB, so that the daemon says what is wrong with them.
uint64_t infer_proof_type(Request request);

}  // namespace cuzk
