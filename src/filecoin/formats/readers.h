// The parts of read_statement: a reader for each input format, and what they share.
#pragma once

#include "filecoin/statement.h"

namespace cuzk {

Statement read_porep(const Request& request, ThreadPool& pool);
Statement read_post(const Request& request, ThreadPool& pool);
Statement read_snap(const Request& request, ThreadPool& pool);

// Reads a request field that holds one scalar as 32 little-endian bytes.
Fr read_scalar_field(std::string_view name, std::string_view bytes);

// Fails for an element of `vanilla_proofs` that is no vanilla proof at all.
[[noreturn]] void refuse_element(const Request& request, size_t element);

// Whether `bytes` is long enough to have a u64 at `offset`, and that u64 is `count`.
bool has_count_at(std::string_view bytes, size_t offset, uint64_t count);

// Fails if all the elements of `vanilla_proofs` have the length that belongs to another circuit,
// because the likely mistake is then the proof type.
void refuse_other_circuits_elements(const Request& request, CircuitId id);

}  // namespace cuzk
