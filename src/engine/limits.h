// The engine's settings, apart from those for keys.
#pragma once

#include <set>
#include <vector>

#include "base/timer.h"
#include "filecoin/catalog.h"

namespace cuzk {

struct BoardLimits {
  // At most this many jobs may be unfinished. Each kind is counted by itself, so sealing cannot
  // crowd out a PoSt.
  size_t jobs_of_a_kind = 128;
  // Results are kept up to this number and this age.
  size_t results = 1000;
  Milliseconds result_age = std::chrono::hours(1);
};

struct EngineLimits {
  BoardLimits board;
  uint64_t host_bytes = UINT64_MAX;  // Requests and witnesses share this budget.
  Milliseconds stall{};              // A call into a card may take this long. Zero means no limit.
  // This lists the kinds that each device proves. A device without an entry, or with an empty one,
  // proves all.
  std::vector<std::set<ProofKind>> kinds_of_device{};
  // If this is set, each job holds its request until it ends, within `host_bytes`, so that it can
  // be saved if the job fails. Otherwise a request is freed as soon as it has been read.
  bool holds_requests = false;
  // If this is set, the last backend is a CPU that stands by. It proves a kind of PoSt once every
  // device that took that kind has left service. It never counts as a device in the engine's
  // health.
  bool last_is_fallback = false;
};

}  // namespace cuzk
