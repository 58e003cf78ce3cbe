// The last stage of preparing a key: adds sums down the columns of B and C to L.
#pragma once

#include "groth16/prepare/prepare_work.h"

namespace cuzk {

// The weights of the column sums. Each vector has an entry for each row of the circuit.
struct RowVectors {
  const PointFile& h;
  const PointFile& for_b;  // The full weight for B is for_b + slope * h.
  const PointFile& for_c;
  std::span<const Fr> slope;
};

// Splits the placements into groups of about half a chunk of rows. Each group is one PrepareWork
// step.
std::vector<Range> placement_groups(const Circuit& circuit, size_t chunk);

// Writes all the points of the prepared file, both H and L.
void write_prepared_points(PrepareWork& work, const KeyFile& key, const RowVectors& vectors,
                           const File& out, ThreadPool& pool);

}  // namespace cuzk
