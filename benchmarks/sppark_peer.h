// sppark's kernels, which ours are measured beside. All pointers are to the card's memory, and
// each call returns when its work is done.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <functional>

// Plain words, because sppark's headers and ours cannot be in one file.
namespace peer {

using Jacobian = std::array<uint32_t, 36>;

// Setting up is not part of what the returned function does.
std::function<Jacobian()> make_msm(const void* points, const void* scalars, size_t count);
// From bit-reversed coefficients to values.
void ntt(void* data, uint32_t log_size);

}  // namespace peer
