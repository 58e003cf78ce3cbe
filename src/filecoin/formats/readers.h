// The parts of read_statement: a reader for each input format, and what they share.
#pragma once

#include "filecoin/statement.h"

namespace cuzk {

Statement read_porep(const Request& request, ThreadPool& pool);
Statement read_post(const Request& request, ThreadPool& pool);
Statement read_snap(const Request& request, ThreadPool& pool);

// A request field that holds one scalar as 32 little-endian bytes.
Fr read_scalar_field(std::string_view name, std::string_view bytes);

// Fails if every element of `vanilla_proofs` has the length that another circuit's have, since
// the proof type is then the likely mistake.
void refuse_other_circuits_elements(const Request& request, CircuitId id);

}  // namespace cuzk
