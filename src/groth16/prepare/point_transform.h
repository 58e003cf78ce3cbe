// The Fourier transform of a vector of points that is too long for memory, in two passes.
#pragma once

#include "groth16/prepare/prepare_work.h"

namespace cuzk {

using PointSource = std::function<void(size_t first, std::span<G1Affine>)>;

// to[k] = factor * the sum over j of root^(j k) * weight * from[j], where the weight is j or 1.
struct PointTransform {
  uint32_t log_size;
  Fr root;
  Fr factor;
  bool weigh_by_index;
};

// The number of PrepareWork steps that one transform takes.
size_t transform_steps(uint32_t log_size, size_t chunk);

// Transforms the points that `from` supplies, and writes the result to `to`. `from` is called from
// several threads, and may itself read the file `to`.
void transform_points(PrepareWork& work, const PointTransform& transform, const PointSource& from,
                      const PointFile& scratch, const PointFile& to, ThreadPool& pool);

}  // namespace cuzk
