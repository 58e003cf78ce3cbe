// Sums down the columns of a circuit's matrices, on the CPU.
#pragma once

#include "r1cs/rows.h"

namespace cuzk {

// Adds to sums[j], for each variable j, the sum over the rows i of M[i][j] weights[i].
void add_column_sums(const Circuit& circuit, Side side, std::span<const Fr> weights,
                     std::span<Fr> sums, ThreadPool& pool);

}  // namespace cuzk
