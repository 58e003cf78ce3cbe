// The discrete logarithms of a test key's points.
#pragma once

#include "base/buffer.h"
#include "groth16/keys/key_file.h"
#include "r1cs/columns.h"
#include "r1cs/row_shifts.h"

namespace cuzk {

class Trapdoor {
 public:
  Trapdoor(const Circuit& circuit, ThreadPool& pool);

  VerifyingKey verifying_key() const;
  // Fills `out` with the logarithms of H's entries, from number `first` on.
  void h(size_t first, std::span<Fr> out) const;
  // The logarithm of L's entry for each variable, including the public ones.
  std::span<const Fr> l() const { return l_; }
  // For each variable, the value at tau of the polynomial of its column in A or B.
  Buffer<Fr> columns(Side side) const;

  struct Prepared {
    Buffer<Fr> h;  // By row of the domain.
    Buffer<Fr> l;  // By variable.
  };
  Prepared prepared(const RowShifts& shifts) const;

 private:
  Buffer<Fr> lagrange_basis() const;

  const Circuit& circuit_;
  ThreadPool& pool_;
  Fr alpha_, beta_, gamma_, delta_, tau_;
  Fr vanishing_;  // tau^n - 1
  Buffer<Fr> basis_;
  Buffer<Fr> l_;
};

}  // namespace cuzk
