// `cuzk benchmark`: times each kind of proof on this machine, with the engine that a daemon with
// the same settings would have.
#pragma once

#include <ostream>

#include "daemon/daemon.h"

namespace cuzk {

struct BenchmarkFlags {
  std::string config = kDefaultConfigPath;
  std::optional<std::string> backend;  // Overrides gpus.backend.
  std::string keys;                    // Overrides srs.param_cache.
  std::string test_keys;  // Where test keys are kept. If it is empty, each is deleted after use.
  bool prepared = false;  // Whether a test key gets a prepared key too.
  size_t runs = 3;
};

// Starts and tunes each device, and returns its name, its memory and its measured profile.
Facts measure_devices(const Backends& devices);

// Progress goes to standard error and the report to `out`. Every circuit is tried; then the call
// fails if one of them could not be timed.
void run_benchmark(const std::vector<CircuitId>& circuits, const BenchmarkFlags& flags,
                   std::ostream& out);

}  // namespace cuzk
