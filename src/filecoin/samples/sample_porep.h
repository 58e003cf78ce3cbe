// The PoRep part of make_sample.
#pragma once

#include "filecoin/samples/sample_tree.h"

namespace cuzk {

// Returns the JSON of commit phase 1 for the miner and the sector that `request` names.
std::string sample_porep(const ProofType& seal, const Request& request, bool is_empty,
                         SampleRandom& random, ThreadPool& pool);

}  // namespace cuzk
