// Fingerprints by which circuits and witnesses are compared with the official ones.
//
// rho, tau and sigma are the SHA-256 of "row", "public" and "private", cut to 254 bits. The j-th
// public variable has the weight tau^j, the j-th private one sigma^j, and row i the weight rho^i.
#pragma once

#include <stop_token>

#include "base/thread_pool.h"
#include "r1cs/witness.h"

namespace cuzk {

struct MatrixSummary {
  uint64_t nonzeros = 0;
  Fr fingerprint;  // The sum of the entries, each times the weights of its row and variable.
};

// Summarizes the first `rows` rows of one matrix.
MatrixSummary summarize_matrix(const Circuit& circuit, Side side, size_t rows, ThreadPool& pool,
                               const std::stop_token& stop = {});

// The sums of the values, each times its variable's weight.
struct WitnessFingerprints {
  Fr publics;
  Fr privates;
};

WitnessFingerprints fingerprint_witness(const Circuit& circuit, const Witness& witness,
                                        ThreadPool& pool);

}  // namespace cuzk
