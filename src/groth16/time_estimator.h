// What a backend must also be in order to stand in for the cards: the engine gives it only the
// proofs that it expects to finish in time.
#pragma once

#include "base/timer.h"

namespace cuzk {

struct Circuit;

class TimeEstimator {
 public:
  virtual ~TimeEstimator() = default;
  // How long one partition would take, with the backend to itself. The backend must have started.
  // Any thread may ask, and the call never waits.
  virtual Milliseconds proof_time(const Circuit& circuit) const = 0;
};

}  // namespace cuzk
