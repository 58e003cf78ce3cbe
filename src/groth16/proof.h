// Groth16 proofs: assembling one from a backend's sums, and verifying one.
#pragma once

#include "base/thread_pool.h"
#include "groth16/backend.h"
#include "groth16/keys/key_file.h"

namespace cuzk {

// A, B and C, compressed.
using Proof = std::array<uint8_t, 192>;

// Makes a proof from `sums`, which must cover all the variables, and the quotient's sum. Each call
// blinds the proof with fresh randomness.
Proof assemble_proof(const VerifyingKey& vk, const Sums& sums, const G1& quotient);

// `public_inputs` leaves out the constant one. Returns false, and does not throw, if the proof's
// bytes are not three points of the subgroups or the number of inputs is wrong.
bool verify_proof(const VerifyingKey& vk, const Proof& proof, std::span<const Fr> public_inputs,
                  ThreadPool& pool);

// `verify_proof` in two halves. The first needs no proof, so it can run while a device works, and
// for a WindowPoSt it is nearly all of the time. It gives nothing if the number of inputs is wrong.
std::optional<G1Affine> sum_public_inputs(const VerifyingKey& vk, std::span<const Fr> public_inputs,
                                          ThreadPool& pool);
bool verify_proof(const VerifyingKey& vk, const Proof& proof,
                  const std::optional<G1Affine>& sum_of_inputs);

}  // namespace cuzk
