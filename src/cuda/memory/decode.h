// Turns the bytes of a key's points into the forms that the card adds, where they lie.
#pragma once

#include <optional>

#include "cuda/memory/point_forms.h"
#include "cuda/runtime/device.h"

namespace cuzk::gpu {

// Both wait for the stream, and return the number of the first encoding that is not a point of the
// curve, or is the identity where that is not allowed. `scratch` is one word on the card.
std::optional<size_t> decode_points(const Stream& stream, HessianAffine* points, size_t count,
                                    bool allow_identity, uint32_t* scratch);
std::optional<size_t> decode_points(const Stream& stream, G2Affine* points, size_t count,
                                    bool allow_identity, uint32_t* scratch);

}  // namespace cuzk::gpu
