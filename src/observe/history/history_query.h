// Which of the history's jobs a reader wants. docs/watching.md describes the filters.
#pragma once

#include "observe/history/job_record.h"

namespace cuzk {

struct HistoryQuery {
  static constexpr uint64_t kMostJobs = 10'000;

  // Reads a URL's query, such as "kind=porep&since=2h". `now` is in seconds since 1970. Fails with
  // kInvalidInput and a message that names the filter.
  static HistoryQuery parse(std::string_view text, double now);

  std::optional<ProofKind> kind;
  std::optional<CircuitId> circuit;
  std::optional<std::string> outcome;
  std::optional<std::string> request_id;
  std::optional<uint64_t> miner;
  std::optional<uint64_t> sector;
  std::optional<double> since;
  std::optional<double> until;
  std::optional<uint64_t> id;
  std::optional<uint64_t> before;  // Only the jobs that come after this id in the list are wanted.
  uint64_t limit = 100;
};

}  // namespace cuzk
