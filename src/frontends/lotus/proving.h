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

// Gives the verified proof, or fails as the job does.
inline Bytes wait_for_proof(Engine& engine, std::string name, Request request,
                            Admission::Grant grant, const std::stop_token& stop) {
  // A miner sends a worker only as many calls as the worker has said that it takes.
  Submission job{
      .name = std::move(name), .request = std::move(request), .ignores_queue_limit = true};
  JobResult result = wait_for_reply<JobResult>([&](Reply<JobResult> reply) {
    engine.prove(std::move(job), std::move(grant), stop, std::move(reply));
  });
  if (result.error) throw Error(*result.error);
  return std::move(result.proof);
}

}  // namespace cuzk::lotus
