// The jobs that have been accepted, and for a while their results, under the ids that callers use.
#pragma once

#include <condition_variable>
#include <deque>
#include <map>
#include <mutex>

#include "engine/jobs/submission.h"

namespace cuzk {

struct BoardLimits {
  // Unfinished ones. Each kind has its own count, so sealing cannot crowd out a PoSt.
  size_t jobs_of_a_kind = 128;
  size_t results = 1000;
  Milliseconds result_age = std::chrono::hours(1);
};

struct JobCounts {
  struct Unfinished {
    uint32_t waiting = 0;
    uint32_t started = 0;
  };
  struct Finished {
    uint64_t completed = 0;
    uint64_t failed = 0;
    uint64_t cancelled = 0;
  };

  uint64_t waiting() const { return total(unfinished, &Unfinished::waiting); }
  uint64_t completed() const { return total(finished, &Finished::completed); }
  uint64_t failed() const { return total(finished, &Finished::failed); }

  // Both leave out the kinds that have none.
  std::map<ProofKind, Unfinished> unfinished;
  std::map<ProofKind, Finished> finished;

 private:
  template <class Counts, class Number>
  static uint64_t total(const std::map<ProofKind, Counts>& kinds, Number Counts::*which) {
    uint64_t sum = 0;
    for (const auto& [kind, counts] : kinds) sum += counts.*which;
    return sum;
  }
};

class JobBoard {
 public:
  static constexpr size_t kLongestHandle = 256;

  struct Ticket : cuzk::Ticket {
    std::stop_source stop;
  };

  explicit JobBoard(const BoardLimits& limits) : limits_(limits) {}

  // Fails with kBusy past the limit, and with kStopping if the job comes too late. A job whose
  // caller `waits` for it is not fetched again.
  Ticket add(const Submission& job, bool waits);
  void mark_read(JobId id, CircuitId circuit);
  void mark_started(JobId id);
  // All its tasks are with the scheduler.
  void mark_queued(JobId id);
  // These keep equal jobs in order: those of one circuit and priority. The first waits until the
  // older ones are queued, and fails with kCancelled if stopped. The second waits for them to
  // finish, but only for a second, since by then they are in trouble.
  void wait_to_start(JobId id, const std::stop_token& stop);
  void wait_to_finish(JobId id, const std::stop_token& stop);
  void finish(const JobResult& result);

  // Nothing if the time passes first. Fails with kNotFound, and with kCancelled if stopped.
  std::optional<JobResult> await(const std::string& handle, std::optional<Milliseconds> timeout,
                                 const std::stop_token& stop);
  // Whether there was an unfinished job to stop.
  bool cancel(const std::string& handle);

  // Takes only PoSts from now on, and waits until no job is left. Those still there after `grace`
  // are cancelled. Once it returns, no job is taken at all.
  void drain(Milliseconds grace);
  // Whether the grace has ended.
  bool is_closed();

  JobCounts counts();
  std::optional<Ticket> unfinished(JobId id);

 private:
  enum class Intake : uint8_t { kAll, kPostsOnly, kNone };

  struct Entry {
    Ticket ticket;
    Priority priority;
    bool started = false;
    bool fetched = false;  // Or not wanted any more.
    std::optional<JobResult> result;
    Stopwatch since_finished;
    std::optional<CircuitId> circuit;
    bool queued = false;
  };

  // These need the lock. A job that has not been read yet may turn out to be equal.
  bool has_older_equal(JobId id, bool counts_queued) const;
  void expire();
  std::string handle_for(const std::string& name) const;

  const BoardLimits limits_;
  std::mutex mutex_;
  std::condition_variable_any changed_;
  Intake intake_ = Intake::kAll;
  JobId last_id_ = 0;
  JobCounts totals_;
  std::map<std::string, std::shared_ptr<Entry>> by_handle_;
  std::map<JobId, std::shared_ptr<Entry>> unfinished_;
  std::deque<std::shared_ptr<Entry>> finished_;  // Oldest first.
};

}  // namespace cuzk
