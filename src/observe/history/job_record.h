// What the history keeps of a job, or of a call that never became one.
#pragma once

#include <map>

#include "engine/jobs/submission.h"

namespace cuzk {

// Conditions name what could explain a proof's time: the build, settings, the cards and the key's
// place.
using Conditions = std::map<std::string, std::string>;

namespace outcomes {

// These are the outcomes of a job.
inline constexpr const char* kCompleted = "completed";
inline constexpr const char* kFailed = "failed";
inline constexpr const char* kCancelled = "cancelled";
inline constexpr const char* kUnfinished = "unfinished";
inline constexpr const char* kInterrupted = "interrupted";  // Its daemon ended before it did.
// These are the outcomes of a call that has no job to show for it.
inline constexpr const char* kRefused = "refused";
inline constexpr const char* kAbandoned = "abandoned";
inline constexpr const char* kSkipped = "skipped";  // Its answer listed sectors as faulty.
inline constexpr std::array kAll = {kCompleted, kFailed,    kCancelled, kInterrupted,
                                    kRefused,   kAbandoned, kSkipped,   kUnfinished};

}  // namespace outcomes

// Text is as the caller gave it, and is made readable when it is shown.
struct JobRecord {
  // Whether a proof was lost or sectors were found faulty.
  bool is_failure() const {
    return outcome == outcomes::kFailed || outcome == outcomes::kInterrupted ||
           outcome == outcomes::kSkipped;
  }

  uint64_t id = 0;  // It comes from `next_record_id`.
  // It is in seconds since 1970. For a job that has not ended, it is the time of its arrival.
  double ended = 0;
  JobId number = 0;    // The log has the same number. It starts again with each daemon.
  std::string method;  // A call has this in place of a number.
  std::string request_id;
  bool is_repeat = false;
  std::optional<uint64_t> miner;
  std::optional<uint64_t> sector;  // It comes from `only_sector`.
  std::vector<uint64_t> sectors;
  SectorFaults faults;
  std::optional<ProofKind> kind;
  std::optional<CircuitId> circuit;
  std::string outcome;
  std::string error;
  std::string request_file;
  std::map<std::string, double> times_ms;
  bool had_company = false;  // Another job was being worked on at the same time.
  Conditions conditions;
};

// Gives the present time in seconds since 1970.
double unix_time();
// The ids rise with the microseconds since 1970, so a job has its id before the disk has the job,
// and no later daemon uses it again. Any thread may call it.
uint64_t next_record_id();
// Sets `sector`, and cuts the texts short that a caller could make very long.
JobRecord tidied(JobRecord record);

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
