// Reads many sectors' files at once, as a PartitionReading directs.
//
// A read from a hung mount cannot be interrupted, so each sector is read on a thread of its own,
// which is abandoned when its time is up and ends if the mount ever answers. Only silence while
// reading counts towards a sector's limit. Hashing follows on a thread pool.
#pragma once

#include <functional>

#include "base/clock.h"
#include "base/thread_pool.h"
#include "sectors/partition_reading.h"
#include "sectors/tree_files.h"

namespace cuzk {

// Makes a vanilla proof from bytes that have been read.
using SectorHashing = std::function<std::string()>;

struct SectorRead {
  SectorFiles files;
  // It may be called again, and may outlive its caller, so it must own everything that it uses.
  std::function<SectorHashing(ReadWatch&)> read;
};

struct SectorOutcome {
  std::string element;
  std::optional<ReadFailure> failure;  // This says why there is no element.
};

// Returns an outcome for each read, in order. What either step throws is judged by
// verdict_on_files. Fails as PartitionReading::failures does. The clock must outlive the abandoned
// reads.
std::vector<SectorOutcome> read_side_by_side(std::span<const SectorRead> reads,
                                             const ReadLimits& limits, ThreadPool& pool,
                                             const Clock& clock = Clock::real());

}  // namespace cuzk
