// A circuit's matrices times a witness, on the CPU.
#pragma once

#include <optional>

#include "base/thread_pool.h"
#include "r1cs/witness.h"

namespace cuzk {

// One side's value in a row, which is counted from the placement's first.
Fr row_value(const Circuit& circuit, const WitnessView& witness, const Placement& placement,
             size_t row, Side side);

// Calls body(placement) for every placement, from the pool's threads.
void for_each_placement(const Circuit& circuit, ThreadPool& pool,
                        const std::function<void(const Placement&)>& body);

// Writes one side's value in each row to the first `circuit.rows` entries of `values`.
void evaluate_rows(const Circuit& circuit, const Witness& witness, Side side, std::span<Fr> values,
                   ThreadPool& pool);

std::optional<size_t> first_unsatisfied_row(const Circuit& circuit, const Witness& witness,
                                            ThreadPool& pool);

}  // namespace cuzk
