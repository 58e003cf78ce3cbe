// Inputs for the kernel benchmark, made on the card. F is Fp or Fp2.
#pragma once

#include "cuda/memory/memory.h"
#include "math/point.h"

namespace cuzk::gpu {

Array<Fr> make_scalars(const Stream& stream, size_t count);
template <class F>
Array<Affine<F>> make_points(const Stream& stream, size_t count);

bool are_equal(const Stream& stream, const Fr* a, const Fr* b, size_t count);

// Each of `threads` threads makes `products` dependent products of its element of `data`.
template <class F>
void multiply_many(const Stream& stream, F* data, uint32_t threads, uint32_t products);

}  // namespace cuzk::gpu
