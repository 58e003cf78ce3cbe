// All that the planners need to know of a key, so that tests can plan for keys that they do not
// have.
#pragma once

#include "cuda/memory/memory_plan.h"
#include "groth16/keys/key_file.h"

namespace cuzk::gpu {

struct KeyShape {
  KeyShape(const Circuit& its_circuit, bool prepared)
      : circuit(its_circuit), is_prepared(prepared) {}
  // This conversion is implicit, so that a file can stand for its shape.
  KeyShape(const KeyFile& file) : KeyShape(file.circuit(), file.is_prepared()) {}

  size_t count(KeyVector vector) const { return count_points(circuit, is_prepared, vector); }
  VectorBytes whole_bytes() const {
    return {count(KeyVector::kH) * sizeof(G1Affine), count(KeyVector::kL) * sizeof(G1Affine),
            count(KeyVector::kA) * sizeof(G1Affine), count(KeyVector::kB2) * sizeof(G2Affine)};
  }

  const Circuit& circuit;
  bool is_prepared;
};

}  // namespace cuzk::gpu
