// Groth16 proofs: assembling one from a backend's sums, and verifying one.
#pragma once

#include "base/thread_pool.h"
#include "groth16/backend.h"
#include "groth16/keys/key_file.h"

namespace cuzk {

// A, B and C, compressed.
using Proof = std::array<uint8_t, 192>;

// `sums` is over all the variables. Each call blinds the proof with fresh randomness.
Proof assemble_proof(const VerifyingKey& vk, const Sums& sums, const G1& quotient);

// `public_inputs` leaves out the leading one. Bytes that are not three points of the subgroups, or
// the wrong number of inputs, are simply invalid.
bool verify_proof(const VerifyingKey& vk, const Proof& proof, std::span<const Fr> public_inputs,
                  ThreadPool& pool);

}  // namespace cuzk
