// Follows the engine's events, and makes the record of each job when it arrives and when it ends.
#pragma once

#include <unordered_map>

#include "engine/events.h"
#include "observe/card_watch.h"
#include "observe/history/job_record.h"

namespace cuzk {

// Returns how much this process has read from disks. Reads that the page cache answers do not
// count.
uint64_t bytes_read_from_disk();

// Only the thread that delivers the events may call it.
class RecordMaker {
 public:
  explicit RecordMaker(CardWatch& cards,
                       std::function<uint64_t()> disk_bytes = bytes_read_from_disk)
      : cards_(cards), disk_bytes_(std::move(disk_bytes)) {}

  // Returns a record for JobAccepted and JobFinished, and nothing for the other events.
  std::optional<JobRecord> follow(const Event& event);

  // These conditions, such as the build, hold until the daemon ends. Set them before the first
  // event.
  Conditions lasting;

 private:
  // A job whose first witness has been started.
  struct Started {
    Stopwatch stopwatch;
    uint64_t disk_bytes = 0;  // The process had read this much when the job started.
    uint64_t starts = 0;      // `starts_` had this value when the job started.
    bool found_company = false;
  };

  JobRecord record_of(JobId job, ProofKind kind, const JobOrigin& origin);
  JobRecord finish(const JobFinished& event);
  Conditions conditions_of(const JobFinished& event, const Started& started);

  CardWatch& cards_;
  const std::function<uint64_t()> disk_bytes_;
  std::map<size_t, std::string> device_names_;
  std::unordered_map<JobId, uint64_t> ids_;  // It has the unfinished jobs.
  std::unordered_map<JobId, Started> started_;
  uint64_t starts_ = 0;
};

}  // namespace cuzk
