// What the jobs and devices are doing and have just done, kept from the engine's events.
#pragma once

#include <algorithm>
#include <deque>
#include <map>
#include <mutex>

#include "engine/events.h"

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

    std::string name;  // The caller's, cut short and printable, or else the job's number.
    ProofKind kind;
    std::optional<CircuitId> circuit;
    Milliseconds start;
    std::optional<Milliseconds> end;
    const char* outcome = "waiting";  // Or running, completed, failed or cancelled.
    std::vector<Partition> partitions;
  };
  struct Task {
    JobId job;
    std::string name;
    ProofKind kind;
    size_t device;
    std::optional<size_t> partition;  // None for the sums.
    Milliseconds start;
    std::optional<Milliseconds> end;
  };
  struct Failure {
    std::string name;
    ProofKind kind;
    std::string message;
    Milliseconds at;
  };

  Milliseconds now{};
  std::map<JobId, Job> jobs;     // The unfinished, and those of the last half minute.
  std::deque<Task> tasks;        // Of the last two minutes.
  std::deque<Failure> failures;  // The latest few, newest first.
};

// Any number of threads may call it at once.
class Activity {
 public:
  void record(const Event& event);
  ActivityView view();

 private:
  void note(const JobAccepted& event);
  void note(const JobRead& event);
  void note(const StageStarted& event);
  void note(const StageFinished& event);
  void note(const JobFinished& event);
  void note(const PreloadFailed& event);
  void note(const DeviceLost& event);
  void note(const auto& /*other*/) {}
  ActivityView::Job* unfinished(JobId id);
  void add_failure(const std::string& name, ProofKind kind, std::string_view message);
  void advance();

  const Stopwatch clock_{};
  std::mutex mutex_;
  ActivityView view_;
  std::deque<JobId> finished_;  // Oldest first.
};

}  // namespace cuzk
