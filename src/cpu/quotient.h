// The scalars by which a key's H is multiplied.
#pragma once

#include "base/thread_pool.h"
#include "groth16/backend.h"
#include "r1cs/row_shifts.h"

namespace cuzk {

// For a key as published: the coefficients of h, in natural order. It takes six transforms, in two
// vectors.
Buffer<Fr> quotient_coefficients(const Circuit& circuit, const Witness& witness, ThreadPool& pool,
                                 TaskContext& context);

// For a prepared key: the value of a Db + b Da in each row, where D is X d/dX, and a and b are less
// their shifts. It takes four transforms, in three vectors.
Buffer<Fr> quotient_by_row(const Circuit& circuit, const RowShifts& shifts, const Witness& witness,
                           ThreadPool& pool, TaskContext& context);

}  // namespace cuzk
