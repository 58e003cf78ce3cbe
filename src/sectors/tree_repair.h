// Rebuilds lost or damaged files of tree R from the replica.
#pragma once

#include "sectors/lane_crew.h"
#include "sectors/storage_folder.h"

namespace cuzk {

struct RepairTask {
  SectorFiles files;
  // The caches of the same sector's other replicas. They count only if its own files are lost.
  std::vector<std::filesystem::path> related_caches;
  // This counts only if none of the sector's files tells the number.
  std::optional<uint64_t> rows_to_discard;
};

// Returns the files that were written, which are those that differed. It fails, and has changed
// nothing, unless the replica hashes to the root in p_aux. The replica is only read.
std::vector<std::filesystem::path> repair_tree(const RepairTask& task, const TreeTools& tools);

}  // namespace cuzk
