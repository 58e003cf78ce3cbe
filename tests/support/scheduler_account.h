// A test's own account of the jobs and cards that a Scheduler knows.
#pragma once

#include <stdexcept>
#include <utility>

#include "engine/scheduler.h"

namespace cuzk {

struct SchedulerAccount {
  struct Job {
    enum class Phase : uint8_t {
      kArriving,
      kReading,
      kWaiting,
      kPausing,
      kStarted,
      kProved,
      kAnswered
    };

    Rank rank;
    CircuitId circuit;
    uint64_t request_bytes = 0;
    uint64_t witness_bytes = 0;
    Phase phase = Phase::kArriving;
    std::map<TaskNumber, std::optional<size_t>> queued;  // With the device that each avoids.
    uint64_t proved_at = 0;                              // A tick.
    // Each task ran out of memory on that card.
    std::set<std::pair<TaskNumber, size_t>> too_large{};
    std::set<TaskNumber> interrupted{};
    std::optional<uint64_t> first_paused_at{};  // A tick.
    uint64_t paused_at = 0;
  };
  struct Running {
    JobId job;
    TaskNumber task;
    std::optional<size_t> avoid;
    bool is_wanted = true;
  };
  struct Card : DeviceSpec {
    bool is_started = false;
    bool is_retired = false;
    bool is_tuning = false;
    std::set<CircuitId> keys;    // Loaded, and not being freed.
    std::set<CircuitId> busy;    // Being loaded or freed.
    std::set<CircuitId> paused;  // A task of theirs has found the card full since the last tick.
    std::set<CircuitId> side_lane_keys;
    std::array<std::optional<Running>, kLanes.size()> lanes;

    std::optional<Running>& in(Lane lane) { return lanes.at(static_cast<size_t>(lane)); }
    const std::optional<Running>& in(Lane lane) const {
      return lanes.at(static_cast<size_t>(lane));
    }
    bool has_a_task() const {
      return std::ranges::any_of(lanes, [](const auto& lane) { return lane.has_value(); });
    }
  };
  using Phase = Job::Phase;

  // As in a real job, the sums come after the first quotient.
  static TaskKind kind_of(TaskNumber task) {
    return task == 1 ? TaskKind::kSums : TaskKind::kQuotient;
  }

  // The job's running tasks still hold their lanes, but no longer count.
  void drop_tasks(Job& job) {
    job.queued.clear();
    job.too_large.clear();
    job.interrupted.clear();
    for (Card& card : cards) {
      for (std::optional<Running>& lane : card.lanes) {
        if (lane && lane->job == job.rank.job) lane->is_wanted = false;
      }
    }
  }
  void requeue(Running& running) {
    if (std::exchange(running.is_wanted, false))
      jobs.at(running.job).queued[running.task] = running.avoid;
  }
  std::vector<Job*> unanswered() {
    std::vector<Job*> found;
    for (auto& [id, job] : jobs) {
      if (job.phase != Phase::kAnswered) found.push_back(&job);
    }
    return found;
  }
  uint64_t request_bytes() const {
    uint64_t bytes = 0;
    for (const auto& [id, job] : jobs)
      bytes += job.phase == Phase::kAnswered ? 0 : job.request_bytes;
    return bytes;
  }

  static void expect(bool holds, const char* otherwise) {
    if (!holds) throw std::logic_error(otherwise);
  }

  uint64_t budget = 0;
  uint64_t counted_requests = 0;  // What the Scheduler was last told that they hold.
  uint64_t ticks = 0;
  bool is_closed = false;
  std::map<JobId, Job> jobs;
  std::vector<Card> cards;
  std::array<bool, kJobLines> is_reading{};
};

}  // namespace cuzk
