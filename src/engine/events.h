// What the engine tells of its work. It prints nothing itself.
#pragma once

#include <functional>
#include <variant>

#include "engine/jobs/submission.h"

namespace cuzk {

struct JobAccepted {
  JobId id;
  const Submission& job;
};

struct JobRead {
  JobId id;
  CircuitId circuit;
};

// Something odd about a request that does not stop its proof.
struct JobNoted {
  JobId id;
  std::string_view note;
};

struct StageOfJob {
  JobId id;
  JobStage stage;
  std::optional<size_t> partition;
  std::optional<size_t> device;  // If the stage is a task.
};

// Every stage but kQueue has one. A stage that fails does not finish.
struct StageStarted : StageOfJob {};

struct StageFinished : StageOfJob {
  Milliseconds time;
  StageTimes backend;  // How a task's time divides.
};

// Its proof did not verify.
struct PartitionRedone {
  JobId id;
  size_t partition;
};

// A job's last event, whether it succeeded or not.
struct JobFinished {
  const JobResult& result;
};

struct KeyLoaded {
  CircuitId circuit;
  bool published;  // Else it is a test key.
  bool prepared;
  Milliseconds time;
};

// The key will be loaded as published.
struct PreparedKeyUnused {
  CircuitId circuit;
  std::string_view reason;
  bool is_missing;  // Else something is wrong with it.
};

struct KeyEvicted {
  CircuitId circuit;
};

// A caller has begun to wait for that.
struct KeyDownloading {
  CircuitId circuit;
};

// A load has begun to wait until other keys or programs free some memory.
struct KeyWaitsForRoom {
  CircuitId circuit;
  std::string_view why;
};

// The key is loaded, or no longer wanted.
struct Preloaded {
  CircuitId circuit;
};

struct PreloadFailed {
  CircuitId circuit;
  std::string_view why;
};

struct DeviceJoined {
  size_t device;
  std::string_view name;
};

// Other programs fill it. It is tried again until it joins.
struct DeviceWaiting {
  size_t device;
  std::string_view why;
};

struct DeviceLost {
  size_t device;
  std::string_view why;
  size_t devices_left;
};

using Event = std::variant<JobAccepted, JobRead, JobNoted, StageStarted, StageFinished,
                           PartitionRedone, JobFinished, KeyLoaded, PreparedKeyUnused, KeyEvicted,
                           KeyDownloading, KeyWaitsForRoom, Preloaded, PreloadFailed, DeviceJoined,
                           DeviceWaiting, DeviceLost>;

// Called from any thread, several at once, and must neither block nor throw. What an event refers
// to lasts only for the call.
using Subscriber = std::function<void(const Event&)>;

}  // namespace cuzk
