// How the Lotus worker's threads use the engine. Both calls block, and fail with kCancelled if
// stopped.
#pragma once

#include "engine/engine.h"

namespace cuzk::lotus {

inline Admission::Grant wait_for_admission(Engine& engine, ProofKind kind, uint64_t bytes,
                                           const std::stop_token& stop) {
  return wait_for_reply<Admission::Grant>([&](Reply<Admission::Grant> reply) {
    engine.admission().ask(kind, bytes, stop, std::move(reply));
  });
}

// The error of a job that the engine took. The engine has reported it already.
class JobFailure : public Error {
 public:
  explicit JobFailure(const JobResult& result)
      : Error(*result.error), has_faulty_sectors_(!result.faulty_sectors.empty()) {}
  bool has_faulty_sectors() const { return has_faulty_sectors_; }

 private:
  bool has_faulty_sectors_;
};

inline bool is_job_failure(const Error& error) {
  return dynamic_cast<const JobFailure*>(&error) != nullptr;
}

// Gives the verified proof. Throws a JobFailure if the job fails, and a plain Error if the engine
// does not take it.
inline Bytes wait_for_proof(Engine& engine, Submission job, Admission::Grant grant,
                            const std::stop_token& stop) {
  // A miner sends a worker only as many calls as the worker has said that it takes.
  job.ignores_queue_limit = true;
  JobResult result = wait_for_reply<JobResult>([&](Reply<JobResult> reply) {
    engine.prove(std::move(job), std::move(grant), stop, std::move(reply));
  });
  if (result.error) throw JobFailure(result);
  return std::move(result.proof);
}

}  // namespace cuzk::lotus
