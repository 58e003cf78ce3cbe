// PreCommit2: builds a sector's tree C, encodes its replica, and builds tree R over that. The files
// are the same bytes as the official library's. docs/sector-files.md describes them.
#pragma once

#include "sectors/lane_crew.h"
#include "sectors/seal_records.h"

namespace cuzk {

struct PreCommit2Task {
  PreCommit1Output sector;
  std::filesystem::path cache;
  std::filesystem::path sealed;
  uint32_t discarded_rows = 0;  // It is less than the layout's height.
};

// Returns comm_r. A run may be killed at any moment or repeated, and the next one still ends with
// the same files. p_aux is there only once all the others are whole, checked and on the disk.
// A second run on the same sealed file waits for the first.
//
// Fails with kIo and the name of a file, or with kDevice if a hash was found to be wrong.
Bytes32 precommit2(const PreCommit2Task& task, const TreeTools& tools);

}  // namespace cuzk
