// Small dense matrices over Fr, from which Poseidon's constants are derived.
#pragma once

#include <vector>

#include "math/field.h"

namespace cuzk::matrices {

using Vector = std::vector<Fr>;
using Matrix = std::vector<Vector>;  // By row.

Matrix identity(size_t size);
Vector times(const Matrix& matrix, const Vector& column);
Vector times(const Vector& row, const Matrix& matrix);
Matrix times(const Matrix& left, const Matrix& right);
// It does not exchange rows, which none of our matrices needs, and fails if a pivot is zero.
Matrix inverse(Matrix matrix);

}  // namespace cuzk::matrices
