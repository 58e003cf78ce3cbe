// What goes into the engine, and what comes out.
#pragma once

#include <functional>
#include <map>
#include <optional>

#include "base/bytes.h"
#include "base/error.h"
#include "engine/jobs/job_class.h"
#include "filecoin/request.h"
#include "groth16/backend.h"

namespace cuzk {

// Ids count up from 1, so a lower id is an older job.
using JobId = uint64_t;

// What a frontend hands to the engine.
struct Submission {
  Priority effective_priority() const { return priority.value_or(class_of(request.kind).priority); }

  std::string name;  // The caller's request id may hold any bytes, and need not be unique.
  std::optional<Priority> priority;  // If it is not set, the JobClass gives it.
  Request request;
  // A frontend sets this if its calls must never be refused for a full queue. It must then bound
  // their number itself.
  bool ignores_queue_limit = false;
  // If set, this is called with false when the request has been read and the job begins to wait,
  // and with true before each of its later steps on the host. The engine holds no lock then, and
  // the job goes on once the call returns. It must not throw, and may come after the job has ended.
  std::function<void(bool is_running)> on_running;
  // An operator repeats a request that has failed. Its outcome is left out of the engine's totals,
  // which alerts watch.
  bool is_repeat = false;
};

struct Ticket {
  JobId id;
  // Callers refer to the job by this text. It is the job's name, unless that is empty or too
  // long, or an earlier job of that name is unfinished or has a result that nobody has fetched.
  std::string handle;
  ProofKind kind;
  size_t jobs_ahead;  // This many jobs of at least its priority were unfinished when it came.
};

enum class JobStage : uint8_t {
  kRead,      // The request is parsed, and its public inputs are derived.
  kKey,       // The job waits until a device has the key.
  kQueue,     // It waits behind other jobs, first to make its witnesses and then for a device.
  kWitness,   // The host makes a partition's witness.
  kQuotient,  // A device computes a partition's quotient.
  kSums,      // A device computes the sums.
  kVerify,    // The partitions that have become complete are assembled and verified.
};
inline constexpr std::array kJobStageNames = {"read",     "key",  "queue", "witness",
                                              "quotient", "sums", "verify"};

// Stages overlap, so they need not add up to the total.
struct JobTimes {
  std::array<Milliseconds, kJobStageNames.size()> by_stage{};
  StageTimes backend;  // This divides the time of kQuotient and kSums into its parts.
  Milliseconds total{};

  Milliseconds& operator[](JobStage stage) { return by_stage[static_cast<size_t>(stage)]; }
  Milliseconds operator[](JobStage stage) const { return by_stage[static_cast<size_t>(stage)]; }
};

// This records one stage that finished.
struct JobSpan {
  JobStage stage;
  std::optional<size_t> partition;
  std::optional<size_t> device;
  Milliseconds start;  // It counts from the engine's start.
  Milliseconds time;
  StageTimes backend;
};

// This says what is wrong with each sector, by its number.
using SectorFaults = std::map<uint64_t, std::string>;

// A job is cancelled by its caller, with kCancelled, or by the daemon's stop, with kStopping.
inline bool is_cancellation(const Error& error) {
  return error.code() == ErrorCode::kCancelled || error.code() == ErrorCode::kStopping;
}

struct JobResult {
  bool is_cancelled() const { return error && is_cancellation(*error); }

  JobId id = 0;
  ProofKind kind = ProofKind::kPorep;
  std::optional<CircuitId> circuit;  // It is empty if the request could not be read.
  Bytes proof;  // It holds each partition's verified proof in order, or is empty after an error.
  std::optional<Error> error;
  JobTimes times;
  std::vector<JobSpan> spans;
  SectorFaults faulty_sectors;  // These made a PoSt fail.
};

}  // namespace cuzk
