// Finds jobs by the handles that callers use, keeps their results for a while, and answers those
// who wait for one.
#pragma once

#include <unordered_map>

#include "engine/hub.h"

namespace cuzk {

class JobBoard {
 public:
  static constexpr size_t kLongestHandle = 256;

  JobBoard(Hub& hub, const BoardLimits& limits) : hub_(hub), limits_(limits) {}

  // These two implement Engine's functions of the same names. Do not call them during an update.
  void await(const std::string& handle, std::optional<Milliseconds> timeout,
             const std::stop_token& stop, Reply<std::optional<JobResult>> reply);
  bool cancel(const std::string& handle);

  // Call the others during an update.

  // Returns the job's handle. A job whose caller `waits` for it counts as fetched.
  std::string add(JobId id, const std::string& name, bool waits);
  void finish(const std::shared_ptr<const JobResult>& result);
  // Answers the waits whose time has passed, and forgets old results.
  void expire();

 private:
  using WaitId = uint64_t;

  struct Entry {
    JobId id;
    std::string handle;
    std::string name;         // It is empty if it is too long to be a handle.
    bool is_fetched = false;  // A caller has had the result, or no longer wants it.
    std::shared_ptr<const JobResult> result;
    Milliseconds finished_at{};
    std::set<WaitId> waits;
  };
  struct AwaitCall {
    std::shared_ptr<Waiter<std::optional<JobResult>>> waiter;
    std::shared_ptr<Entry> job;
    Milliseconds deadline;
  };

  bool is_free(const std::string& handle) const;
  Entry* find_unfinished(const std::string& handle) const;
  std::string handle_for(const std::string& name) const;
  void end_wait(WaitId id, Outcome<std::optional<JobResult>> outcome);

  Hub& hub_;
  const BoardLimits limits_;
  std::unordered_map<JobId, std::shared_ptr<Entry>> unfinished_;
  std::map<std::string, std::shared_ptr<Entry>> by_handle_;
  std::deque<std::shared_ptr<Entry>> finished_;  // The oldest is first.
  std::unordered_map<WaitId, AwaitCall> waits_;
  std::set<std::pair<Milliseconds, WaitId>> deadlines_;
  WaitId last_wait_ = 0;
};

}  // namespace cuzk
