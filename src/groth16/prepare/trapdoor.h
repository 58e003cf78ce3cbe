// The discrete logarithms of a test key's points.
#pragma once

#include "base/buffer.h"
#include "groth16/keys/key_file.h"
#include "r1cs/columns.h"

namespace cuzk {

class Trapdoor {
 public:
  Trapdoor(const Circuit& circuit, ThreadPool& pool);

  VerifyingKey verifying_key() const;
  // Entry k of H, from k = `first` on.
  void h(size_t first, std::span<Fr> out) const;
  // By variable, the public ones too.
  std::span<const Fr> l() const { return l_; }
  // By variable: the polynomial of its column in A or B, at tau.
  Buffer<Fr> columns(Side side) const;

  struct Prepared {
    Buffer<Fr> h;  // By row of the domain.
    Buffer<Fr> l;  // By variable.
  };
  Prepared prepared() const;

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
