#include "math/matrix.h"

#include "base/error.h"

namespace cuzk::matrices {

Matrix identity(size_t size) {
  Matrix matrix(size, Vector(size));
  for (size_t i = 0; i < size; ++i) matrix[i][i] = Fr::one();
  return matrix;
}

Vector times(const Matrix& matrix, const Vector& column) {
  Vector result(matrix.size());
  for (size_t i = 0; i < matrix.size(); ++i) {
    for (size_t j = 0; j < column.size(); ++j) result[i] += matrix[i][j] * column[j];
  }
  return result;
}

Vector times(const Vector& row, const Matrix& matrix) {
  Vector result(matrix[0].size());
  for (size_t i = 0; i < matrix.size(); ++i) {
    for (size_t j = 0; j < result.size(); ++j) result[j] += row[i] * matrix[i][j];
  }
  return result;
}

Matrix times(const Matrix& left, const Matrix& right) {
  Matrix result;
  for (const Vector& row : left) result.push_back(times(row, right));
  return result;
}

// Gauss-Jordan elimination.
Matrix inverse(Matrix matrix) {
  const size_t size = matrix.size();
  Matrix result = identity(size);
  for (size_t pivot = 0; pivot < size; ++pivot) {
    require(!matrix[pivot][pivot].is_zero(), ErrorCode::kInternal, "a matrix has a zero pivot");
    const Fr scale = matrix[pivot][pivot].inverse();
    for (Fr& entry : matrix[pivot]) entry *= scale;
    for (Fr& entry : result[pivot]) entry *= scale;
    for (size_t row = 0; row < size; ++row) {
      const Fr factor = row == pivot ? Fr{} : matrix[row][pivot];
      for (size_t j = 0; j < size; ++j) {
        matrix[row][j] -= factor * matrix[pivot][j];
        result[row][j] -= factor * result[pivot][j];
      }
    }
  }
  return result;
}

}  // namespace cuzk::matrices
