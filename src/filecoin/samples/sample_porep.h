// The PoRep part of make_sample.
#pragma once

#include "filecoin/samples/sample_tree.h"

namespace cuzk {

// A `vanilla_proof` for the request's miner and sector.
std::string sample_porep(const ProofType& seal, const Request& request, SampleRandom& random,
                         ThreadPool& pool);

}  // namespace cuzk
