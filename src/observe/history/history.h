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
  bool is_wanted = false;              // The settings name a folder for it.
  // A damaged history was given this name, and that file is still there.
  std::optional<std::string> damaged_file;
  uint64_t jobs_not_stored = 0;
  std::map<CircuitId, Slowdown> slowdowns;
  std::map<CircuitId, Trend> trends;
};

// Any thread may call it.
class History {
 public:
  // Writes a request in the form that `cuzk-bench single --request` reads, and marks it as a
  // repeat. It returns false if it could not.
  using RequestWriter = bool (*)(const Request&, const std::string& request_id, int descriptor);

  // It is given the latest proofs and losses that earlier daemons left in the file, oldest first.
  using Recaller = std::function<void(const std::vector<JobRecord>&)>;

  // `on_recall` runs on the history's thread, soon after `keep_in`.
  explicit History(Recaller on_recall = {});
  // Whatever is still queued is lost.
  ~History();

  // Call at most one of these, before any job has come. Slowdowns are noticed in any case.
  void keep_in(const std::filesystem::path& folder, RequestWriter write_request,
               uint64_t least_free_bytes = FailedRequests::kLeastFreeBytes);
  void keep_nothing(const std::string& why);

  // Never waits for the disk. If `request` is not null, returns the path that its file is about to
  // have, or an empty one if the request is not expected to be kept.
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
  // Queues the writing of a request to the record's `request_file`. Returns whether the file is
  // expected to be there soon.
  bool keep(const JobRecord& record, std::shared_ptr<const Request> request);
  // These run on the thread.
  void store_those_waiting();
  void with_file(const std::function<void(HistoryFile&)>& use);
  void look_for_damaged_file();
  void recall(HistoryFile& file);
  void watch(const JobRecord& proof, bool logs);
  void set_problem(const std::optional<std::string>& problem);

  const Recaller on_recall_;
  std::filesystem::path path_;  // The file's path is empty if there is no folder.
  RequestWriter write_request_ = nullptr;
  std::unique_ptr<const FailedRequests> requests_;
  // The thread measures this after each job, since `add` must not wait for the disk.
  std::atomic<uint64_t> spare_bytes_ = UINT64_MAX;
  bool has_closed_unfinished_jobs_ = false;
  std::unique_ptr<HistoryFile> file_;
  std::map<CircuitId, SlowdownDetector> detectors_;
  Room records_{4096};
  Room arrivals_{4096};
  Room calls_{256};
  Room looks_{1};
  Room queries_{16};
  Room request_bytes_{128 << 20};  // This is enough for two real requests.
  std::mutex mutex_;               // It guards the next two.
  std::vector<JobRecord> waiting_;
  HistoryStatus status_{.problem = "daemon.state_dir is not set"};
  Crew thread_;
};

}  // namespace cuzk
