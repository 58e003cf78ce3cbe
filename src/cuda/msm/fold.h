// Folds buckets into a few sums, from which the host can make any sum that weighs each bucket by
// its number. Each bucket takes part in about two additions.
#pragma once

#include <vector>

#include "cuda/memory/memory.h"
#include "cuda/memory/point_forms.h"
#include "math/eisenstein.h"

namespace cuzk::gpu {

// Folds rows of 2^bits buckets.
template <class F>
class RowFolder {
 public:
  // Takes memory and launches nothing.
  RowFolder(const Stream& stream, Workspace& workspace, size_t rows, uint32_t bits);

  // Overwrites the buckets. For each row in turn it gives `bits` sums, of which the k-th is that of
  // the buckets whose number has bit k set.
  std::vector<Bucket<F>> fold(Bucket<F>* buckets) const;

 private:
  const Stream& stream_;
  size_t rows_;
  uint32_t bits_;
  Bucket<F>* results_;
};

// Folds kites of buckets, which lie end to end.
template <class F>
class KiteFolder {
 public:
  // Takes memory and launches nothing.
  KiteFolder(const Stream& stream, Workspace& workspace, size_t kites, Kite kite);

  uint32_t bits() const { return bits_; }

  // For each kite in turn it gives `bits` sums by the bits of x, and then as many by those of y.
  std::vector<Bucket<F>> fold(const Bucket<F>* buckets) const;

 private:
  const Stream& stream_;
  Kite kite_;
  uint32_t bits_;
  size_t lines_;    // In all kites, in both directions, and with the padding up to 2^bits.
  uint32_t parts_;  // The threads that share a line. It is a power of two.
  Bucket<F>* line_sums_;
  RowFolder<F> rows_;
};

}  // namespace cuzk::gpu
