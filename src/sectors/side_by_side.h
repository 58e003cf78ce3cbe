// Reads many sectors at once, with a time limit for each.
//
// A read from a hung mount cannot be interrupted, so each sector is read on a thread of its own,
// which is abandoned when its time is up and ends if the mount ever answers. Only reading counts
// towards the limit. Hashing follows on a thread pool, so a busy CPU never makes a sector faulty.
#pragma once

#include <functional>

#include "base/clock.h"
#include "base/thread_pool.h"
#include "sectors/node_file.h"

namespace cuzk {

struct ReadLimits {
  Milliseconds per_sector = std::chrono::minutes(2);
  // How many sectors may be in the course of being read, or be waiting to be hashed.
  size_t at_once = 32;
  // A sector whose storage has been silent for this long is not counted in `at_once` until it
  // answers again. The sectors behind it therefore need not wait for its whole time limit.
  Milliseconds patience = std::chrono::seconds(2);
};

// Makes a vanilla proof from bytes that have been read.
using SectorHashing = std::function<std::string()>;
// Reads a sector's files. It may outlive its caller, so it must own everything that it uses.
using SectorRead = std::function<SectorHashing(ReadWatch&)>;

struct SectorOutcome {
  std::string element;
  std::string fault;  // Why there is no element, or empty.
};

// Returns an outcome for each read, in order. An Error from either step is that sector's fault.
// Any other exception, such as a lack of memory, is no fault of a sector and is rethrown.
// `clock` measures only the limit for each sector.
std::vector<SectorOutcome> read_side_by_side(std::span<const SectorRead> reads,
                                             const ReadLimits& limits, ThreadPool& pool,
                                             const Clock& clock = Clock::real());

}  // namespace cuzk
