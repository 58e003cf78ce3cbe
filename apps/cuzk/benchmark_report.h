// What `cuzk benchmark` prints: Markdown that also reads well as plain text.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/timer.h"
#include "filecoin/catalog.h"

namespace cuzk {

struct CircuitTimes {
  CircuitId circuit;
  std::string key;                   // It reads "published, prepared", for example.
  Milliseconds loading{};            // The first proof waited this long for its key.
  std::vector<Milliseconds> proofs;  // These had the key loaded. There are none after a failure.
  std::optional<Milliseconds> interval;  // A queue of proofs advances at this pace.
  std::string failure;
  bool is_empty_sector = false;
};

struct BenchmarkReport {
  // They describe the build and the machine.
  std::vector<std::pair<std::string, std::string>> facts;
  std::vector<CircuitTimes> circuits;
};

std::string to_markdown(const BenchmarkReport& report);

}  // namespace cuzk
