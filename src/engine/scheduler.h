// Decides what happens next, for jobs, keys, memory and devices together. It is a pure state
// machine: calls report what has happened, and `take_actions` says what to do about it. It has no
// threads, locks or clock, so tests run thousands of histories through it.
//
// No call costs more than the logarithm of the number of jobs, for each job that it affects.
#pragma once

#include <unordered_map>

#include "engine/jobs/job_counts.h"
#include "engine/keys/key_store.h"

namespace cuzk {

// Returns the error for a job that needs so many bytes that a host budget of `total` could never
// hold it.
std::optional<Error> lack_of_host_memory(ProofKind kind, uint64_t bytes, uint64_t total);

class Scheduler {
 public:
  // The owner calls `tick` this often. The scheduler knows no other time.
  static constexpr std::chrono::milliseconds kTick{250};
  // A device is retired at this many wrong results. A single one may be a stray bit error, and
  // losing the only card would cost more than redoing a task.
  static constexpr int kMostWrongResults = 3;

  struct Limits {
    uint64_t host_bytes = UINT64_MAX;
    size_t jobs_of_a_kind = SIZE_MAX;
  };

  Scheduler(const std::vector<DeviceSpec>& devices, const Limits& limits);
  Scheduler(const Scheduler&) = delete;
  Scheduler& operator=(const Scheduler&) = delete;

  std::vector<Action> take_actions();
  void tick();

  // Jobs.

  // Returns why a new job of this kind cannot be taken, if that is so.
  std::optional<Error> refusal(ProofKind kind, bool ignores_queue_limit) const;
  void set_queue_limit(size_t jobs_of_a_kind) { limits_.jobs_of_a_kind = jobs_of_a_kind; }
  // Returns how many jobs are ahead of it. A job that is not `counted` is left out of `counts`.
  size_t job_arrived(Rank rank, ProofKind kind, uint64_t request_bytes, bool is_counted = true);
  // The outcome of such a job is left out of `counts`.
  void job_is_a_repeat(JobId id) { jobs_.at(id).is_repeat = true; }
  void job_read(JobId id, CircuitId circuit, uint64_t statement_bytes);
  // Reports that the reading thread of this kind's line is free. Call it even if the job has ended.
  void read_ended(ProofKind kind);
  void add_task(JobId id, TaskNumber number, TaskKind kind, std::optional<size_t> avoid = {});
  void job_is_verifying(JobId id);
  // The job gives up its tasks and its key, and waits to start again. If a size is given, its
  // witnesses have that from now on.
  void restart_job(JobId id, std::optional<uint64_t> witness_bytes);
  // Reports trouble of our own that may pass, in a job that has been read. The job starts again
  // after a pause, which doubles each time. It ends with the error once JobClass::retries_for has
  // passed since its first such trouble.
  void job_met_trouble(JobId id, const Error& error);
  // Equal jobs, which are those of one circuit and priority, are answered in order. So a proved job
  // waits for the older ones. It waits for at most a second, since an older job that is later than
  // that has met some trouble.
  void job_is_proved(JobId id);
  // Does nothing if the job has ended already.
  void end_job(JobId id, const Error& error);
  // Reports the memory of all requests, including those that are still arriving.
  void set_request_bytes(uint64_t bytes) { request_bytes_ = bytes; }
  // From now on only jobs with a deadline are taken.
  void begin_stopping() { intake_ = std::max(intake_, Intake::kDeadlinesOnly); }
  // From now on the CPU takes no job that it would need longer for.
  void expect_end_within(Milliseconds time) { time_to_end_ = time; }
  // Ends every job with the error, and takes no more.
  void close(const Error& error);

  // Devices. Whatever a retired device reports must not be passed on.

  void device_started(size_t device, const std::string& name);
  void device_is_full(size_t device, const std::string& why);
  void device_tuned(size_t device);
  // A device is normally tuned when the first key that is not resident is wanted. `hold_tuning`
  // puts that off for up to ten seconds, so that WinningPoSt can warm up first. `release_tuning`
  // has every device tuned at once.
  void hold_tuning();
  void release_tuning();
  // Names the keys whose sums the device can run beside their quotients, from now on.
  void set_side_lane_keys(size_t device, std::set<CircuitId> keys) {
    devices_.at(device).side_lane_keys = std::move(keys);
  }
  void task_ended(size_t device, Lane lane);
  // Reports that another program holds the card memory which the task needs. The task is queued
  // again.
  void task_lacks_room(size_t device, Lane lane, const std::string& why);
  // Reports that the task ran out of memory. It is queued again for the other devices. Once no
  // device is left that could run it, that is trouble for its job.
  void task_is_too_large(size_t device, Lane lane, const Error& error);
  // The task has outlasted its class's patience. It moves, once, if another device could run it.
  void task_is_slow(size_t device, Lane lane);
  void count_wrong_result(size_t device);
  // Takes the device out of service for good, and queues its running tasks again. PoSts that no
  // other device takes start again on the fallback, if there is one.
  void retire(size_t device, const std::string& why);

  KeyStore& keys() { return keys_; }
  const KeyStore& keys() const { return keys_; }

  // Questions.

  const std::vector<DeviceState>& devices() const { return devices_; }
  bool falls_back(ProofKind kind) const {
    return devices_.back().is_fallback && devices_.back().takes(kind);
  }
  // Says why a device was last retired.
  const std::string& last_loss() const { return last_loss_; }
  // Returns the task in that lane. It is null if there is none, or if its result is no longer
  // wanted.
  const QueuedTask* task_on(size_t device, Lane lane) const;
  // Returns null once the job has ended.
  const Job* find(JobId id) const;
  // Returns how many devices a started job can expect to have to itself, for splitting its work. An
  // urgent job is too short to gain from that, and gets one.
  size_t devices_to_itself(JobId id) const;
  // Returns the error for a job whose witnesses of this size could never fit the budget.
  std::optional<Error> lack_of_memory(JobId id, uint64_t witness_bytes) const;
  uint64_t witness_bytes() const { return witness_bytes_; }
  size_t unfinished() const { return jobs_.size(); }
  JobCounts counts() const;

 private:
  enum class Intake : uint8_t { kAll, kDeadlinesOnly, kNone };

  struct Entry : Job {
    using Job::Job;

    bool is_counted = true;
    bool is_repeat = false;
    // It is set if the job has started again with whole witnesses.
    std::optional<uint64_t> own_witness_bytes;
    uint64_t held_bytes = 0;
    std::optional<uint64_t> first_trouble;  // It met its first at this tick.
    uint64_t pause = 0;                     // Its last pause had this many ticks.
    KeyStore::Lease lease;  // A job has a lease exactly while it holds its witnesses' memory.
  };

  // The jobs of one circuit.
  struct Queue {
    std::set<Rank> all;
    std::set<Rank> waiting;
    std::set<Rank> started;  // These jobs hold a lease.
    std::set<QueuedTask> tasks;
    // These started jobs have had a task that was too large for a device, with this last error.
    std::map<Rank, Error> too_large;
  };

  struct LineState {
    std::set<Rank> arriving;
    bool is_reading = false;
    size_t started = 0;
  };

  LineState& line_of(const JobClass& of) { return lines_.at(static_cast<size_t>(of.line)); }
  void move(Entry& job, JobState next);
  void release(Entry& job);
  void give_up(JobId id, const Error& error, bool may_pass);
  void finish(JobId id, const std::optional<Error>& error);
  bool has_older_equal(const Entry& job) const;
  void requeue(DeviceState::Running& running);
  bool could_run_elsewhere(size_t device, CircuitId circuit, const QueuedTask& task) const;
  bool may_run_on(size_t device, CircuitId circuit, const QueuedTask& task) const;
  bool has_a_place(const Entry& job) const;
  Wait wait_of(JobId id) const;

  void fall_back(ProofKind kind);
  void plan_keys();
  Error refusal_on_the_cpu(const std::string& why) const;
  void refuse_late_jobs(CircuitId circuit, const Queue& queue);
  void plan_large_tasks(CircuitId circuit, Queue& queue);
  void plan_devices();
  void plan_reads();
  // Starts or fails the next job of that line. Returns false if none can be started.
  bool start_a_job(JobLine line);
  void plan_tasks();
  std::optional<DeviceState::Running> next_task(size_t device, bool is_urgent) const;
  // Returns false if no task waits for the device, or the next one must go on waiting.
  bool start_a_task(size_t device, bool is_urgent);
  // Returns whether it has interrupted any task.
  bool plan_interruptions();
  std::optional<size_t> device_to_make_way(CircuitId circuit, const QueuedTask& waiting,
                                           const std::set<size_t>& taken) const;

  Limits limits_;
  std::vector<Action> actions_;
  std::vector<DeviceState> devices_;
  KeyStore keys_{devices_, actions_};
  std::unordered_map<JobId, Entry> jobs_;
  std::map<CircuitId, Queue> queues_;
  std::array<LineState, kJobLines> lines_;
  std::map<JobId, uint64_t> proved_;   // Each of these jobs waits for older equals until that tick.
  std::map<JobId, uint64_t> pausing_;  // Each of these jobs pauses until that tick.
  JobCounts counts_;
  std::array<size_t, kPriorityNames.size()> by_priority_{};
  Intake intake_ = Intake::kAll;
  Milliseconds time_to_end_ = Milliseconds::max();
  uint64_t request_bytes_ = 0;
  uint64_t witness_bytes_ = 0;
  uint64_t ticks_ = 0;
  std::optional<uint64_t> tune_from_;  // From this tick, devices are tuned even if no key needs it.
  std::string last_loss_;
};

}  // namespace cuzk
