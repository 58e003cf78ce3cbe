// The SQLite file that holds the ended jobs. docs/history.md describes its format.
#pragma once

#include "observe/history/history_query.h"
#include "observe/history/sqlite.h"

namespace cuzk {

struct HistoryBounds {
  double seconds = 90 * 86400;
  uint64_t bytes = 256 << 20;
};

// Every call may block on the disk, and fails as a Database does.
class HistoryFile {
 public:
  static constexpr int kVersion = 1;

  // Creates the file if it is missing. A file of a later version is refused and left as it is.
  explicit HistoryFile(const std::filesystem::path& path, HistoryBounds bounds = {});

  // Once it returns, the record survives the end of the process. The oldest records make room.
  void add(const JobRecord& record);
  // Returns a JSON object whose `jobs` are those that match, newest first.
  std::string read(const HistoryQuery& query);
  // Returns the latest completed proofs of each circuit, oldest first, with the fields that a
  // SlowdownDetector and the page's charts need.
  std::vector<JobRecord> latest_proofs(size_t count_of_each);

 private:
  void prune(double now);

  const HistoryBounds bounds_;
  Database database_;
};

}  // namespace cuzk
