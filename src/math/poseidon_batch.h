// Many Poseidon hashes on one core, four at a time in its AVX2 registers.
#pragma once

#include <span>
#include <vector>

#include "math/field.h"

namespace cuzk {

// Gives Poseidon::get(arity).hash of each run of `arity` inputs. A CPU without AVX2 calls just
// that.
std::vector<Fr> poseidon_of_each(std::span<const Fr> inputs, size_t arity);

}  // namespace cuzk
