// The last stage of preparing a key: adds sums down the columns of B and C to L.
#pragma once

#include "groth16/prepare/prepare_work.h"

namespace cuzk {

// Each has an entry a row.
struct RowVectors {
  const PointFile& h;
  const PointFile& for_b;  // Which still lacks slope times h.
  const PointFile& for_c;
  std::span<const Fr> slope;
};

// Ranges of placements with about half a chunk of rows each. Each is one of the work's steps.
std::vector<Range> placement_groups(const Circuit& circuit, size_t chunk);

// Writes all the points of the prepared file, H too.
void write_prepared_points(PrepareWork& work, const KeyFile& key, const RowVectors& vectors,
                           const File& out, ThreadPool& pool);

}  // namespace cuzk
