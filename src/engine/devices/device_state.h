// What the Scheduler knows of a device.
#pragma once

#include <set>

#include "engine/actions.h"
#include "engine/jobs/job.h"

namespace cuzk {

struct DeviceSpec {
  bool has_urgent_lane = false;
  std::set<ProofKind> kinds;  // It proves these kinds, or all if the set is empty.
  // It starts with no kind, and gets each kind of PoSt when the last other device for it is
  // retired.
  bool is_fallback = false;
};

enum class TaskKind : uint8_t { kQuotient, kSums };

struct QueuedTask {
  Rank rank;
  TaskNumber number = 0;
  TaskKind kind = TaskKind::kQuotient;
  std::optional<size_t> avoid;  // This device gets the task only if no other could run it.
  bool has_moved = false;  // It has outlasted JobClass::patience once, and will not move again.
  bool was_interrupted = false;  // It has made way for a PoSt once, and will not do so again.
  // These devices ran out of memory for it, and never get it again.
  std::set<size_t> too_large_for{};

  friend bool operator<(const QueuedTask& a, const QueuedTask& b) {
    return a.rank != b.rank ? a.rank < b.rank : a.number < b.number;
  }
};

struct DeviceState : DeviceSpec {
  enum class Phase : uint8_t {
    kUnstarted,  // It has not been tried yet, or other programs filled it at the last try.
    kStarting,
    kInService,
    kRetired,  // A retired device never returns to service.
  };
  enum class Tuning : uint8_t { kNotYet, kRunning, kDone };

  struct Running {
    QueuedTask task;
    CircuitId circuit;
    bool is_given_up = false;  // It still holds the lane, but its result is not wanted.
  };

  bool is_in_service() const { return phase == Phase::kInService; }
  bool is_a_working_card() const { return is_in_service() && !is_fallback; }
  bool is_a_card_that_is_left() const { return phase != Phase::kRetired && !is_fallback; }
  // Whether it proves this kind, now or once it has started.
  bool takes(ProofKind kind) const {
    return phase != Phase::kRetired && ((kinds.empty() && !is_fallback) || kinds.contains(kind));
  }
  bool is_urgent(ProofKind kind) const {
    return has_urgent_lane && class_of(kind).lane == Lane::kUrgent;
  }
  Lane lane_for(CircuitId circuit, TaskKind task) const {
    if (is_urgent(circuit.kind)) return Lane::kUrgent;
    return task == TaskKind::kSums && side_lane_keys.contains(circuit) ? Lane::kSide : Lane::kMain;
  }
  // Whether a task runs in the main lane or the side lane.
  bool is_busy() const { return in(Lane::kMain) || in(Lane::kSide); }
  std::optional<Running>& in(Lane lane) { return lanes.at(static_cast<size_t>(lane)); }
  const std::optional<Running>& in(Lane lane) const { return lanes.at(static_cast<size_t>(lane)); }
  bool is_using(CircuitId circuit) const {
    return std::ranges::any_of(lanes, [&](auto& lane) { return lane && lane->circuit == circuit; });
  }

  Phase phase = Phase::kUnstarted;
  Tuning tuning = Tuning::kNotYet;
  uint64_t next_start = 0;  // It is started, or tried again, at this tick.
  int wrong_results = 0;
  std::set<CircuitId> side_lane_keys;  // It has the memory for a side lane with these keys.
  std::array<std::optional<Running>, kLanes.size()> lanes;
};

}  // namespace cuzk
