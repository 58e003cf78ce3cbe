// Where a job is in its life. `Job::may_move` lists the moves between its states.
#pragma once

#include "engine/jobs/submission.h"

namespace cuzk {

enum class JobState : uint8_t {
  kArriving,   // Its request is in memory, and waits to be read.
  kReading,    // Its request is being parsed and checked.
  kWaiting,    // It waits for its key, for memory or for a device.
  kProving,    // Its witnesses are being made, and its tasks are queued or running.
  kVerifying,  // It needs no device any more.
  kPausing,    // It has met trouble that may pass, and will wait again in a moment.
  kEnded,
};
inline constexpr std::array kJobStateNames = {"arriving",  "reading", "waiting", "proving",
                                              "verifying", "pausing", "ended"};

// A job that has its key waits for a device while enough others have started to keep the devices
// busy, and otherwise for the host memory of its witnesses.
enum class Wait : uint8_t { kForKey, kForMemory, kForDevice };
inline constexpr std::array kWaitNames = {"key", "memory", "device"};
constexpr const char* name_of(Wait wait) { return kWaitNames.at(static_cast<size_t>(wait)); }

// The message of the jobs that are cancelled because the daemon could not wait for them to end.
inline constexpr const char* kEndOfGrace = "cancelled at the end of daemon.shutdown_grace";

// A rank is a job's place in every queue. Jobs go by priority, and then by age.
struct Rank {
  Priority priority;
  JobId job;

  friend bool operator==(const Rank&, const Rank&) = default;
  // Whether `a` goes first.
  friend bool operator<(const Rank& a, const Rank& b) {
    return a.priority != b.priority ? a.priority > b.priority : a.job < b.job;
  }
};

class Job {
 public:
  Job(Rank its_rank, ProofKind kind, uint64_t its_request_bytes)
      : rank(its_rank), of(class_of(kind)), request_bytes(its_request_bytes) {}

  JobState state() const { return state_; }
  bool has_started() const {
    return state_ == JobState::kProving || state_ == JobState::kVerifying;
  }

  // Fails with kInternal if a job cannot make that move.
  void move_to(JobState next) {
    require(may_move(state_, next), ErrorCode::kInternal, "job ", rank.job, " cannot go from ",
            kJobStateNames.at(static_cast<size_t>(state_)), " to ",
            kJobStateNames.at(static_cast<size_t>(next)));
    state_ = next;
  }

  const Rank rank;
  const JobClass& of;
  uint64_t request_bytes;
  std::optional<CircuitId> circuit;  // It is known once the request has been read.

 private:
  static constexpr bool may_move(JobState from, JobState to) {
    using enum JobState;
    switch (to) {
      case kArriving:
        return false;
      case kReading:
        return from == kArriving;
      case kWaiting:  // A job starts again if a device refused its outline, or its key is in doubt.
        return from == kReading || from == kProving || from == kVerifying || from == kPausing;
      case kProving:  // A partition that does not verify is redone.
        return from == kWaiting || from == kVerifying;
      case kVerifying:
        return from == kProving;
      case kPausing:
        return from == kWaiting || from == kProving || from == kVerifying;
      case kEnded:
        return from != kEnded;
    }
    return false;
  }

  JobState state_ = JobState::kArriving;
};

}  // namespace cuzk
