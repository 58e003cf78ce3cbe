// The engine's settings, apart from those for keys.
#pragma once

#include <set>
#include <vector>

#include "base/timer.h"
#include "filecoin/catalog.h"

namespace cuzk {

struct BoardLimits {
  // The most unfinished jobs. Each kind is counted by itself, so sealing cannot crowd out a PoSt.
  size_t jobs_of_a_kind = 128;
  // Results are kept up to this number and this age.
  size_t results = 1000;
  Milliseconds result_age = std::chrono::hours(1);
};

struct EngineLimits {
  BoardLimits board;
  uint64_t host_bytes = UINT64_MAX;  // The budget for requests and witnesses.
  Milliseconds stall{};              // How long a call into a card may take. Zero means no limit.
  // The kinds that each device proves. A device without an entry, or with an empty one, proves all.
  std::vector<std::set<ProofKind>> kinds_of_device{};
  // Each job then holds its request until it ends, within `host_bytes`, so that it can be saved if
  // the job fails. Otherwise a request is freed as soon as it has been read.
  bool holds_requests = false;
};

}  // namespace cuzk
