// Inputs for the kernel benchmark, made on the card. F is Fp or Fp2.
#pragma once

#include "cuda/memory/memory.h"
#include "cuda/memory/point_forms.h"

namespace cuzk::gpu {

Array<Fr> make_scalars(const Stream& stream, size_t count);
template <class F>
Array<Affine<F>> make_points(const Stream& stream, size_t count);
// The same points in the form that the card adds.
template <class F>
Array<StoredPoint<F>> make_stored(const Stream& stream, const Array<Affine<F>>& points);

bool are_equal(const Stream& stream, const Fr* a, const Fr* b, size_t count);

}  // namespace cuzk::gpu
