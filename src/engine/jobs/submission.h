// What goes into the engine, and what comes out.
#pragma once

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

  std::string name;                  // The caller's request id: any bytes, and not unique.
  std::optional<Priority> priority;  // By default, that of its JobClass.
  Request request;
  // For a protocol whose calls must never be refused for a full queue. Its frontend bounds them.
  bool ignores_queue_limit = false;
};

struct Ticket {
  JobId id;
  // The text by which callers refer to this job. It is the job's name, unless that is empty or too
  // long, or an earlier job of that name is unfinished or has a result that nobody has fetched.
  std::string handle;
  ProofKind kind;
  size_t jobs_ahead;  // The unfinished jobs of at least its priority when it came.
};

enum class JobStage : uint8_t {
  kRead,      // Parsing the request and deriving its public inputs.
  kKey,       // Waiting until a device has the key.
  kQueue,     // Waiting behind other jobs: to make witnesses, then for a device.
  kWitness,   // Once a partition.
  kQuotient,  // Once a partition, on a device.
  kSums,      // On a device.
  kVerify,    // Assembling and verifying the partitions that have become complete.
};
inline constexpr std::array kJobStageNames = {"read",     "key",  "queue", "witness",
                                              "quotient", "sums", "verify"};

// Stages overlap, so they need not add up to the total.
struct JobTimes {
  std::array<Milliseconds, kJobStageNames.size()> by_stage{};
  StageTimes backend;  // The parts of the time of kQuotient and kSums.
  Milliseconds total{};

  Milliseconds& operator[](JobStage stage) { return by_stage[static_cast<size_t>(stage)]; }
  Milliseconds operator[](JobStage stage) const { return by_stage[static_cast<size_t>(stage)]; }
};

// One stage that finished.
struct JobSpan {
  JobStage stage;
  std::optional<size_t> partition;
  std::optional<size_t> device;
  Milliseconds start;  // Since the engine started.
  Milliseconds time;
  StageTimes backend;
};

struct JobResult {
  bool is_cancelled() const { return error && error->code() == ErrorCode::kCancelled; }

  JobId id = 0;
  ProofKind kind = ProofKind::kPorep;
  std::optional<CircuitId> circuit;  // It is empty if the request could not be read.
  Bytes proof;                       // Every partition's, in order and verified; else empty.
  std::optional<Error> error;
  JobTimes times;
  std::vector<JobSpan> spans;
  std::vector<uint64_t> faulty_sectors;  // Of a PoSt that failed because of them, in rising order.
};

}  // namespace cuzk
