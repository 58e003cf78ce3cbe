// What the jobs and devices are doing and have just done, kept from the engine's events.
#pragma once

#include <algorithm>
#include <deque>
#include <map>
#include <mutex>
#include <set>

#include "engine/events.h"
#include "observe/history/job_record.h"

namespace cuzk {

// This is the part of a JobRecord that the status shows. Its text has been made readable.
struct JobSummary {
  uint64_t id = 0;     // It is 0 for a preload, which the history does not keep.
  JobId number = 0;    // It is 0 for anything but a job.
  std::string name;    // This is the caller's id, or else the job's number.
  std::string method;  // Only a call has one.
  std::optional<ProofKind> kind;
  std::string outcome;
  std::string message;
  bool is_repeat = false;
  std::optional<uint64_t> miner;
  std::optional<uint64_t> sector;
  size_t faulty_count = 0;
};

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

    // A job runs while one of its steps does. Otherwise it waits, even if it has started.
    bool is_running() const { return !end && !steps.empty(); }

    JobSummary summary;
    std::optional<CircuitId> circuit;
    Milliseconds start;
    std::optional<Milliseconds> end;
    bool has_started = false;  // It has had its key, its memory and its turn.
    // Each running step has a stage, and perhaps a partition and a device.
    std::set<std::tuple<JobStage, std::optional<size_t>, std::optional<size_t>>> steps;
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
  struct Loss {
    JobSummary summary;
    Milliseconds at;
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
    bool is_repeat = false;
  };
  struct Proof {
    uint64_t id;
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
  std::map<JobId, Job> jobs;    // A job stays until half a minute after its end.
  std::deque<TaskSpan> tasks;   // A task stays for two minutes.
  std::deque<Loss> failures;    // The latest few are kept, newest first.
  std::deque<Loss> lost_calls;  // The latest few are kept, newest first.
  uint64_t refused_calls = 0;
  uint64_t abandoned_calls = 0;
  uint64_t lost_post_calls = 0;  // These are among the last two, and leave out repeats.
  std::map<CircuitId, Proofs> proofs;
  std::map<size_t, std::string> lost_devices;  // It says why each has left service.
};

// Any number of threads may call it at once.
class Activity {
 public:
  // `keep` is given the record of each lost call, on the thread that reports the call.
  explicit Activity(std::function<void(JobRecord)> keep = [](const JobRecord&) {})
      : keep_(std::move(keep)) {}

  // `record` is what a RecordMaker has made of the event.
  void record(const Event& event, const std::optional<JobRecord>& record);
  void record_lost_call(ActivityView::LostCall call);
  // Puts the proofs and losses of earlier daemons, which come oldest first, before this daemon's.
  void recall(const std::vector<JobRecord>& records);
  ActivityView view();

 private:
  void note(const JobRead& event);
  void note(const StageStarted& event);
  void note(const StageFinished& event);
  void note(const TaskReturned& event);
  void note(const PreloadFailed& event);
  void note(const DeviceLost& event);
  void note(const auto& /*other*/) {}
  ActivityView::Job* unfinished(JobId id);
  void finish(const JobResult& result, const JobRecord& record);
  void end_step(ActivityView::Job& job, const StageOfJob& stage);
  // Sets the time, and forgets what has become too old.
  void advance();

  const std::function<void(JobRecord)> keep_;
  const Stopwatch clock_{};
  std::mutex mutex_;
  ActivityView view_;
  std::deque<JobId> finished_;  // The oldest comes first.
};

}  // namespace cuzk
