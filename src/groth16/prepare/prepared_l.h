// The last stage of preparing a key: adds sums down the columns of A, B and C to L.
#pragma once

#include "groth16/prepare/prepare_work.h"

namespace cuzk {

// The weights of the column sums. Each vector has an entry for each row of the circuit.
struct RowVectors {
  // The weights are points + slope * h.
  struct Weights {
    const PointFile& points;
    std::span<const Fr> slope;
  };

  bool uses_a() const { return !for_a.slope.empty(); }

  const PointFile& h;
  Weights for_a;  // It has no slope if b is shifted nowhere, and then A adds nothing.
  Weights for_b;
  const PointFile& for_c;
  std::span<const ShiftCode> codes;
};

// Splits the placements into groups of about half a chunk of rows. Each group is one PrepareWork
// step.
std::vector<Range> placement_groups(const Circuit& circuit, size_t chunk);

// Writes all the points of the prepared file, both H and L.
void write_prepared_points(PrepareWork& work, const KeyFile& key, const RowVectors& vectors,
                           const File& out, ThreadPool& pool);

}  // namespace cuzk
