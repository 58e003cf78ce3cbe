// The parts of read_statement: a reader for each input format, and what they share.
#pragma once

#include "filecoin/statement.h"

namespace cuzk {

Statement read_porep(const Request& request, ThreadPool& pool);
Statement read_post(const Request& request, ThreadPool& pool);
Statement read_snap(const Request& request, ThreadPool& pool);

// Reads a request field that holds one scalar as 32 little-endian bytes. If the value is outside
// the field, `advice` is added to the error's message.
Fr read_scalar_field(std::string_view name, std::string_view bytes, std::string_view advice = {});

// Fails, saying what it is, if this element of `vanilla_proofs` is text or a compressed file. Call
// it only for an element that is known to be malformed.
void refuse_text_or_archive(const Request& request, size_t element);

// Whether `bytes` is long enough to have a u64 at `offset`, and that u64 is `count`.
bool has_count_at(std::string_view bytes, size_t offset, uint64_t count);

// Fails if all the elements of `vanilla_proofs` have the length that belongs to another circuit,
// because the likely mistake is then the proof type.
void refuse_other_circuits_elements(const Request& request, CircuitId id);

}  // namespace cuzk
