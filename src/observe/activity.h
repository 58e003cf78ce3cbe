// What the jobs and devices are doing and have just done, kept from the engine's events.
#pragma once

#include <algorithm>
#include <deque>
#include <map>
#include <mutex>

#include "engine/events.h"
#include "observe/history/job_record.h"

namespace cuzk {

// All times are since the Activity was made.
struct ActivityView {
  enum class State : uint8_t { kPending, kSynthesizing, kSynthesized, kOnDevice, kDone, kFailed };

  struct Partition {
    State state = State::kPending;
    std::optional<Milliseconds> witness_time;
    std::optional<Milliseconds> device_time;
  };
  struct Job {
    size_t count(State state) const {
      return std::ranges::count(partitions, state, &Partition::state);
    }

    // This is the caller's id, shortened and made printable, or else the job's number.
    std::string name;
    ProofKind kind;
    std::optional<CircuitId> circuit;
    Milliseconds start;
    std::optional<Milliseconds> end;
    const char* outcome = "waiting";  // It later becomes running, completed, failed or cancelled.
    std::vector<Partition> partitions;
  };
  struct TaskSpan {
    JobId job;
    std::string name;
    ProofKind kind;
    size_t device;
    std::optional<size_t> partition;  // It is unset for the sums.
    Milliseconds start;
    std::optional<Milliseconds> end;
  };
  struct Failure {
    std::string name;
    ProofKind kind;
    std::string message;
    Milliseconds at;
    uint64_t number = 0;  // It counts up from 1.
  };
  // A call that ended without an answer from the engine.
  struct LostCall {
    std::string method;
    std::string name;               // Empty if the caller gave none, or it was never read.
    std::optional<ProofKind> kind;  // Unset if it was never read.
    bool is_abandoned = false;      // Its caller left. Otherwise it was refused.
    std::string message;
    std::optional<uint64_t> miner;
    std::vector<uint64_t> sectors;  // The call was about these, as far as it was read.
    // If there are any, the call was not refused but answered with these sectors as skipped.
    SectorFaults skipped;
    Milliseconds at{};
    uint64_t number = 0;  // It counts up from 1.
  };
  struct Proof {
    JobId job;
    std::string name;
    Milliseconds at;
    Milliseconds total;
    Milliseconds waited;  // For this long none of the job's steps ran.
    uint64_t index;       // It counts the circuit's proofs from 0.
  };
  // Keeps a circuit's latest proofs and an even sample of all its earlier ones, oldest first.
  struct Proofs {
    void add(Proof proof);

    std::vector<Proof> kept;
    uint64_t count = 0;
    uint64_t stride = 1;  // The sample has the proofs whose index is a multiple of this.
  };

  Milliseconds now{};
  std::map<JobId, Job> jobs;        // A job stays until half a minute after its end.
  std::deque<TaskSpan> tasks;       // A task stays for two minutes.
  std::deque<Failure> failures;     // The latest few are kept, newest first.
  std::deque<LostCall> lost_calls;  // The latest few are kept, newest first.
  uint64_t refused_calls = 0;
  uint64_t abandoned_calls = 0;
  std::map<CircuitId, Proofs> proofs;
};

// Any number of threads may call it at once.
class Activity {
 public:
  void record(const Event& event);
  // Sets the call's time and number.
  void record_lost_call(ActivityView::LostCall call);
  // Puts earlier daemons' proofs, which come oldest first, before those of this daemon.
  void recall(const std::vector<JobRecord>& proofs);
  ActivityView view();

 private:
  void note(const JobAccepted& event);
  void note(const JobRead& event);
  void note(const StageStarted& event);
  void note(const StageFinished& event);
  void note(const TaskReturned& event);
  void note(const JobFinished& event);
  void note(const PreloadFailed& event);
  void note(const DeviceLost& event);
  void note(const auto& /*other*/) {}
  ActivityView::Job* unfinished(JobId id);
  void add_failure(const std::string& name, ProofKind kind, std::string_view message);
  void end_task(const StageOfJob& stage);
  // Sets the time, and forgets what has become too old.
  void advance();

  const Stopwatch clock_{};
  std::mutex mutex_;
  ActivityView view_;
  std::deque<JobId> finished_;  // The oldest comes first.
};

}  // namespace cuzk
