// What the engine reports of its work. It prints nothing itself.
#pragma once

#include <functional>
#include <variant>

#include "engine/status.h"

namespace cuzk {

// This says whose job it is, as far as its request says.
struct JobOrigin {
  std::string name;  // This is the start of the caller's request id.
  std::optional<uint64_t> miner;
  std::vector<uint64_t> sectors;  // They are in rising order.
  bool is_repeat = false;
};

// This is a job's first event.
struct JobAccepted {
  JobId id;
  JobOrigin origin;
  ProofKind kind;
  Priority priority;
};

struct JobRead {
  JobId id;
  CircuitId circuit;
};

// A request has something odd about it, which does not stop its proof.
struct JobNoted {
  JobId id;
  std::string note;
};

struct StageOfJob {
  JobId id;
  JobStage stage;
  std::optional<size_t> partition;
  std::optional<size_t> device;  // It is set if the stage is a task.
  Milliseconds at{};             // The event happened this long after the engine started.
};

// Every stage but kQueue has this event. A stage that fails has no StageFinished.
struct StageStarted : StageOfJob {};

struct StageFinished : StageOfJob {
  Milliseconds time;
  StageTimes backend;  // This divides a task's time into its parts.
};

// A task left its device without a result that is wanted, and will be started again.
struct TaskReturned : StageOfJob {};

// The proof of the partition did not verify, so its tasks are run once more.
struct PartitionRedone {
  JobId id;
  size_t partition;
};

// This is a job's last event, whether it succeeded or not.
struct JobFinished {
  JobResult result;
  JobOrigin origin{};
  std::optional<KeyStatus> key{};  // It is set if the job had started, and its key is still loaded.
  // It is set if the job failed and EngineLimits::holds_requests is true.
  std::shared_ptr<const Request> request{};
};

struct KeyLoaded {
  CircuitId circuit;
  bool published;  // If this is false, the key is a test key.
  bool prepared;
  Milliseconds time;
};

// The key will be loaded from its `.params` file alone.
struct PreparedKeyUnused {
  CircuitId circuit;
  std::string reason;
  bool is_missing;  // If this is false, the prepared file is there but faulty.
};

// No device has the key any more.
struct KeyEvicted {
  CircuitId circuit;
};

// A job or a preload has begun to wait until the key's files are whole.
struct KeyDownloading {
  CircuitId circuit;
};

// A key's files have something odd about them, which the operator should know.
struct KeyNoted {
  CircuitId circuit;
  std::string note;
};

// A load has begun to wait until other keys or programs free some memory.
struct KeyWaitsForRoom {
  CircuitId circuit;
  std::string why;
};

// One device cannot load the key. Its jobs go to the others.
struct KeyRefused {
  CircuitId circuit;
  size_t device;
  std::string why;
};

// A key that is to be kept loaded is loaded, or is no longer wanted.
struct Preloaded {
  CircuitId circuit;
};

struct PreloadFailed {
  CircuitId circuit;
  std::string why;
};

struct DeviceJoined {
  size_t device;
  std::string name;
};

// The device has no room to start, to load a key or to run a task. It is tried again.
struct DeviceWaiting {
  size_t device;
  std::string why;
};

struct DeviceLost {
  size_t device;
  std::string why;
  size_t devices_left;
};

using Event = std::variant<JobAccepted, JobRead, JobNoted, StageStarted, StageFinished,
                           TaskReturned, PartitionRedone, JobFinished, KeyLoaded, PreparedKeyUnused,
                           KeyEvicted, KeyDownloading, KeyNoted, KeyWaitsForRoom, KeyRefused,
                           Preloaded, PreloadFailed, DeviceJoined, DeviceWaiting, DeviceLost>;

// It is called on one thread, in the order of the events, and must not throw. A slow subscriber
// delays no proof, but may miss events; EventQueue says which.
using Subscriber = std::function<void(const Event&)>;

}  // namespace cuzk
