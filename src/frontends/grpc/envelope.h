// The `vanilla_proof` of the gRPC API: a JSON object that holds a PoRep's input as base64.
#pragma once

#include "filecoin/request.h"

namespace cuzk {

extern const Envelope kCurioEnvelope;

// `phase1` is not checked.
std::string in_curio_envelope(std::string_view phase1, uint64_t sector_number,
                              uint64_t sector_size);

}  // namespace cuzk
