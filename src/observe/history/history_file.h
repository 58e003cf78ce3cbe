// The SQLite file that holds the jobs, and the calls that never became one.
#pragma once

#include "observe/history/history_query.h"
#include "observe/history/sqlite.h"

namespace cuzk {

struct HistoryBounds {
  // Only days on which a job ended are counted, so a clock that leaps ahead empties nothing.
  size_t days = 90;
  uint64_t bytes = 256 << 20;
  // Refused calls and abandoned ones are each kept up to this number, so that a flood of them
  // displaces no job.
  size_t calls = 1000;
};

// Every call may block on the disk, and fails as a Database does.
class HistoryFile {
 public:
  // Creates the file if it is missing, and upgrades one of an earlier version. A file of a later
  // version is refused and left as it is.
  explicit HistoryFile(const std::filesystem::path& path, HistoryBounds bounds = {});

  // Whether the path has ceased to name this file. If so, the file is left whole wherever it is.
  bool has_moved();
  // Marks every unfinished job as interrupted. Call it before this daemon adds any.
  void close_unfinished_jobs();
  // Adds all or none. Each replaces any earlier record that has the same id. Once it returns, they
  // survive the end of the process. The oldest records make room.
  void add(const std::vector<JobRecord>& records);
  // Returns a JSON object whose `jobs` are those that match, newest first.
  std::string read(const HistoryQuery& query);
  // Returns the latest records of each circuit's completed proofs and of each bad outcome, oldest
  // first. They lack `sectors`.
  std::vector<JobRecord> latest(size_t proofs_of_each, size_t losses_of_each);

 private:
  Database::Rows select(const HistoryQuery& query, uint64_t limit);
  void insert(const JobRecord& record);
  void prune(const JobRecord& next);
  bool delete_old_days(double now);

  const HistoryBounds bounds_;
  Database database_;
  std::optional<double> pruned_day_;  // The start of the day on which old ones were last deleted.
};

}  // namespace cuzk
