#include "server/methods.h"

#include <cmath>

#include "server/log.h"

namespace cuzk {
namespace {

Priority priority_of(v1::Priority priority, ProofKind kind) {
  switch (priority) {
    case v1::PRIORITY_UNSPECIFIED:
      return default_priority(kind);
    case v1::LOW:
      return Priority::kLow;
    case v1::HIGH:
      return Priority::kHigh;
    case v1::CRITICAL:
      return Priority::kCritical;
    default:
      return Priority::kNormal;
  }
}

uint64_t whole(Milliseconds time) { return std::llround(time.count()); }

v1::AwaitProofResponse to_response(const JobResult& result, const std::string& request_id) {
  using Response = v1::AwaitProofResponse;
  Response response;
  response.set_job_id(request_id.empty() ? std::to_string(result.id) : request_id);
  if (result.error) {
    const bool cancelled = result.error->code() == ErrorCode::kCancelled;
    response.set_status(cancelled ? Response::CANCELLED : Response::FAILED);
    response.set_error_message(printable(result.error->what()));
  } else {
    response.set_status(Response::COMPLETED);
    response.set_proof(std::string(as_text(result.proof)));
  }
  const JobTimes& times = result.times;
  response.set_queue_wait_ms(whole(times[JobStage::kQueue]));
  response.set_srs_load_ms(whole(times[JobStage::kKey]));
  response.set_synthesis_ms(whole(times[JobStage::kRead] + times[JobStage::kWitness]));
  response.set_gpu_compute_ms(whole(times[JobStage::kQuotient] + times[JobStage::kSums]));
  response.set_total_ms(whole(times.total));
  return response;
}

}  // namespace

v1::ProveResponse serve_prove(Engine& engine, v1::SubmitProofRequest& submit,
                              const std::stop_token& stop) {
  Job job{.name = submit.request_id(), .request = take_request(submit)};
  job.priority = priority_of(submit.priority(), job.request.kind);
  v1::ProveResponse response;
  *response.mutable_result() = to_response(engine.prove(std::move(job), stop), submit.request_id());
  return response;
}

v1::PreloadSrsResponse serve_preload(Engine& engine, const v1::PreloadSrsRequest& request,
                                     const std::stop_token& stop) {
  const Stopwatch stopwatch;
  v1::PreloadSrsResponse response;
  response.set_already_loaded(engine.preload(parse_circuit_id(request.circuit_id()), stop));
  if (!response.already_loaded()) response.set_load_time_ms(whole(stopwatch.elapsed()));
  return response;
}

}  // namespace cuzk
