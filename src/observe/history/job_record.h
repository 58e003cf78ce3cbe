// What the history keeps of a job that has ended.
#pragma once

#include <map>

#include "engine/jobs/submission.h"

namespace cuzk {

// Conditions name what could explain a proof's time: the build, settings, the cards and the key's
// place.
using Conditions = std::map<std::string, std::string>;

struct JobRecord {
  double ended = 0;  // It is in seconds since 1970.
  JobId number = 0;  // The log has the same number. It starts again with each daemon.
  std::string request_id;
  std::optional<uint64_t> miner;
  std::optional<uint64_t> sector;
  ProofKind kind = ProofKind::kPorep;
  std::optional<CircuitId> circuit;
  std::string outcome;  // It is "completed", "failed" or "cancelled".
  std::string error;
  std::string request_file;
  std::map<std::string, double> times_ms;
  bool had_company = false;  // Another job was being worked on at the same time.
  Conditions conditions;
};

// Returns the one sector that a job was about, or else its one faulty sector, if there is such.
std::optional<uint64_t> only_sector(const std::vector<uint64_t>& sectors,
                                    const SectorFaults& faults);
const char* outcome_of(const JobResult& result);
// Gives each stage's time by its name, the job's "total", and its `work_time` as "work".
std::map<std::string, double> times_ms_of(const JobResult& result);

// Returns the time during which at least one of the job's own steps ran. It leaves out every wait
// for a key or for other jobs, also those between two steps.
Milliseconds work_time(std::vector<JobSpan> spans);

}  // namespace cuzk
