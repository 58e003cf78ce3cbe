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
  std::string key;                       // Such as "published, prepared".
  Milliseconds loading{};                // Of the key.
  std::vector<Milliseconds> proofs;      // With the key loaded. Empty if `failure` is set.
  std::optional<Milliseconds> interval;  // The time for each proof, when several are asked at once.
  std::string failure;
};

struct BenchmarkReport {
  std::vector<std::pair<std::string, std::string>> facts;  // Of the build and the machine.
  std::vector<CircuitTimes> circuits;
};

std::string to_markdown(const BenchmarkReport& report);

}  // namespace cuzk
