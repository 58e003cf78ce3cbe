// How many jobs there are and have been.
#pragma once

#include <map>

#include "engine/jobs/job.h"

namespace cuzk {

struct JobCounts {
  struct Unfinished {
    uint32_t waiting = 0;
    uint32_t started = 0;
  };
  // This counts a circuit's jobs that have been read and have not started.
  struct Queued {
    size_t jobs = 0;
    Wait first_waits_for = Wait::kForKey;
  };
  struct Finished {
    uint64_t completed = 0;
    uint64_t failed = 0;
    uint64_t cancelled = 0;
  };

  uint64_t waiting() const { return total(unfinished, &Unfinished::waiting); }
  uint64_t completed() const { return total(finished, &Finished::completed); }
  uint64_t failed() const { return total(finished, &Finished::failed); }

  // These leave out the kinds and circuits that have no such job.
  std::map<ProofKind, Unfinished> unfinished;
  std::map<CircuitId, Queued> queued;
  std::map<ProofKind, Finished> finished;

 private:
  template <class Counts, class Number>
  static uint64_t total(const std::map<ProofKind, Counts>& kinds, Number Counts::*which) {
    uint64_t sum = 0;
    for (const auto& [kind, counts] : kinds) sum += counts.*which;
    return sum;
  }
};

}  // namespace cuzk
