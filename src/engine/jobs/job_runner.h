// Carries out the Scheduler's actions for jobs. It holds each job's data, runs the steps of its
// ProofRun on host threads and devices, and reports back. A job that waits holds no thread.
#pragma once

#include "engine/jobs/job_board.h"
#include "engine/keys/key_loader.h"
#include "prover/proof_run.h"

namespace cuzk {

class JobRunner {
 public:
  JobRunner(Hub& hub, KeyLoader& keys, JobBoard& board, bool holds_requests)
      : hub_(hub), keys_(keys), board_(board), holds_requests_(holds_requests) {}

  // Implements Engine::prove, but `reply` may be null. A job that `is_a_warm_up` has no handle and
  // no events, and is not counted. Do not call it during an update.
  Ticket submit(Submission submission, Admission::Grant grant, const std::stop_token& stop,
                Reply<JobResult> reply, bool is_a_warm_up = false);
  // Waits for the host's steps that are running.
  void close();

  // Call the others during an update.

  void perform(const action::ReadJob& action);
  void perform(const action::StartJob& action);
  void perform(const action::RunTask& action);
  void perform(const action::InterruptTask& action);
  void perform(const action::PauseJob& action);
  void perform(const action::EndJob& action);
  // Returns nothing for a job that has ended, or is a warm-up.
  std::optional<Ticket> ticket_of(JobId id) const;

 private:
  struct UnfinishedTask {
    ProofRun::Step step;
    bool has_failed = false;  // A device called its input bad, and it was queued again.
    std::stop_source stop{};  // It stops the task's latest run.
  };

  // The key looked bad, and is being read afresh.
  struct Doubt {
    KeyLoader::Version version;
    std::set<size_t> holders;  // They are to blame if the same files then give a proof.
  };

  // This holds a job's data, while the Scheduler keeps its state.
  struct JobData {
    Ticket ticket;
    Rank rank;
    std::shared_ptr<Waiter<JobResult>> caller;
    std::shared_ptr<Admission::Grant> grant;
    JobOrigin origin;
    std::function<void(bool)> on_running;
    std::shared_ptr<Request> request;  // It is freed once it is read, unless requests are held.
    std::shared_ptr<const Statement> statement;
    std::shared_ptr<const ProvingKey> key;

    // These are replaced if the job starts again.
    std::shared_ptr<ProofRun> run;
    std::map<TaskNumber, UnfinishedTask> tasks;
    std::stop_source stop;

    bool uses_outline = false;
    std::optional<size_t> outline_refused_by;
    std::set<size_t> suspects;  // These other devices have said that the input is bad.
    std::set<size_t> excused;   // A bad copy of the key on these has been found during this run.
    std::optional<Doubt> doubt;
    JobResult result;
    // These three are times since the engine started.
    Milliseconds arrived_at{};
    Milliseconds read_at{};
    std::optional<Milliseconds> first_task_queued_at;
    // The job waited this long before it started. This is cleared once it has been recorded.
    std::optional<Milliseconds> time_in_queue;
  };

  // A step hands this back from its thread.
  struct StepResult {
    ProofRun::Commit commit;
    TaskContext context;
    Milliseconds start{};
    Milliseconds time{};
    SectorFaults faulty_sectors;
    bool card_was_full = false;
  };

  // Each JobLine has its own, so that no line waits for another's threads.
  struct HostThreads {
    explicit HostThreads(bool is_urgent)
        : reader(1, is_urgent), assigner(1, is_urgent), verifier(1, is_urgent) {}

    Crew reader;
    Crew assigner;
    Crew verifier;
  };

  static std::vector<std::unique_ptr<HostThreads>> make_host_threads();
  HostThreads& threads_of(const JobData& job);
  // Returns null if the job has ended, or has started again since `stop` was taken from it.
  JobData* find(JobId id, const std::stop_token& stop);
  // Runs `body` as a stage of the job, on the calling thread. Do not call it during an update.
  std::optional<Error> run_stage(const StageOfJob& stage, StepResult& result,
                                 const std::function<void()>& body);
  void advance(JobData& job);
  void post_to_host(JobData& job, ProofRun::Step step);
  void finish_task(StageOfJob stage, Lane lane, const StepResult& result,
                   const std::optional<Error>& failure);
  void handle_task_failure(JobData& job, TaskNumber number, size_t device, const Error& error);
  // Returns the suspects against which the error counts.
  std::set<size_t> renew_copies(JobData& job, std::set<size_t> suspects);
  void conclude(JobData& job, const ProofRun::Ending& ending);
  void fail_job(JobData& job, const Error& error, SectorFaults faulty_sectors = {});
  // Records the waits that a job has had so far, unless they are recorded already.
  void end_wait_for_key(JobData& job);
  void end_wait_in_queue(JobData& job);
  void doubt_the_key(JobData& job, const Error& error, std::set<size_t> holders);
  void drop_run(JobData& job);
  void record(JobData& job, StageOfJob stage, Milliseconds start, Milliseconds time,
              const StageTimes& backend = {});
  void tell(JobId id, Event event);

  Hub& hub_;
  KeyLoader& keys_;
  JobBoard& board_;
  const bool holds_requests_;
  std::unordered_map<JobId, JobData> jobs_;
  JobId last_id_ = 0;
  JobId last_warm_up_id_ = UINT64_MAX;  // These count down, so they use up no caller's numbers.
  const std::vector<std::unique_ptr<HostThreads>> host_threads_ = make_host_threads();
  // A whole witness in place of an outline takes seconds, for which other jobs should not wait.
  Crew slow_assigner_;
  Crew cleaner_;  // It frees what ended jobs held, which can take tens of milliseconds.
};

}  // namespace cuzk
