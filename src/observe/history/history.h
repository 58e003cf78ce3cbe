// Remembers ended jobs, keeps the requests of failed ones, and watches for slowdowns. All use of
// the disk is on a thread of its own behind a bounded queue, so no disk can delay a proof or the
// log.
#pragma once

#include <atomic>
#include <filesystem>

#include "base/outcome.h"
#include "engine/crew.h"
#include "observe/history/failed_requests.h"
#include "observe/history/slowdowns.h"

namespace cuzk {

class HistoryFile;

struct HistoryStatus {
  std::optional<std::string> problem;  // It is set while ended jobs are not being stored.
  uint64_t jobs_not_stored = 0;
  std::map<CircuitId, Slowdown> slowdowns;
};

// Any thread may call it.
class History {
 public:
  // Writes a request in the form that `cuzk-bench single --request` reads. It returns false if it
  // could not.
  using RequestWriter = bool (*)(const Request&, const std::string& request_id, int descriptor);

  // It is given the completed proofs that earlier daemons left in the file, oldest first.
  using Recaller = std::function<void(const std::vector<JobRecord>&)>;

  // `on_recall` runs on the history's thread, soon after `keep_in`.
  explicit History(Recaller on_recall = {});
  // Whatever is still queued is lost.
  ~History();

  // Call one of these once, before any job has ended. Slowdowns are noticed with either.
  void keep_in(const std::filesystem::path& folder, RequestWriter write_request,
               uint64_t least_free_bytes = FailedRequests::kLeastFreeBytes);
  void keep_nothing(const std::string& why);

  // Never waits. If `request` is not null, returns the path that its file is about to have, or an
  // empty one if the request is not expected to be kept.
  std::string add(JobRecord record, std::shared_ptr<const Request> request);
  // Answers a HistoryQuery with JSON, after the jobs that were added before. Fails with
  // kInvalidInput for a bad query, and with kNotFound if there is no folder.
  void read(std::string_view query, const Reply<std::string>& reply);
  HistoryStatus status();
  // Waits until everything that was added has reached the disk, but for no longer than `timeout`.
  void flush(Milliseconds timeout);

 private:
  // Bounds how much of one sort of work is queued. Each sort has its own, so that a crowd of
  // readers or of failed requests costs no job its record.
  struct Room {
    uint64_t most;
    std::atomic<uint64_t> taken = 0;
  };

  // Returns false if `room` has less than `size` left.
  bool post(Room& room, uint64_t size, std::function<void()> work);
  // Queues the writing of a request, and returns what `add` does.
  std::string keep(const JobRecord& record, std::shared_ptr<const Request> request);
  // These run on the thread.
  void with_file(const std::function<void(HistoryFile&)>& use);
  void recall(HistoryFile& file);
  void watch(const JobRecord& proof, bool logs);
  void set_problem(const std::optional<std::string>& problem);

  const Recaller on_recall_;
  std::filesystem::path path_;  // The file's path is empty if there is no folder.
  RequestWriter write_request_ = nullptr;
  std::unique_ptr<const FailedRequests> requests_;
  // The thread measures this after each job, since `add` must not wait for the disk.
  std::atomic<uint64_t> spare_bytes_ = UINT64_MAX;
  // A job's request is written just before its record, which takes the file's path from here.
  std::optional<std::pair<JobId, std::string>> last_kept_;
  std::unique_ptr<HistoryFile> file_;
  std::map<CircuitId, SlowdownDetector> detectors_;
  Room records_{4096};
  Room queries_{16};
  Room request_bytes_{128 << 20};  // This is enough for two real requests.
  std::mutex mutex_;               // It guards `status_`.
  HistoryStatus status_{.problem = "daemon.state_dir is not set"};
  Crew thread_;
};

// Gives the present time in seconds since 1970.
double unix_time();

}  // namespace cuzk
