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

v1::AwaitProofResponse to_response(const JobResult& result, const std::string& job_id) {
  using Response = v1::AwaitProofResponse;
  Response response;
  response.set_job_id(job_id);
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

Job take_job(v1::SubmitProofRequest& submit) {
  Job job{.name = submit.request_id(), .request = take_request(submit)};
  job.priority = priority_of(submit.priority(), job.request.kind);
  return job;
}

}  // namespace

v1::ProveResponse serve(const CallContext& call, v1::ProveRequest& request) {
  const JobResult result = call.engine.prove(take_job(*request.mutable_submit()), call.stop);
  const std::string& name = request.submit().request_id();
  v1::ProveResponse response;
  *response.mutable_result() = to_response(result, name.empty() ? std::to_string(result.id) : name);
  return response;
}

v1::SubmitProofResponse serve(const CallContext& call, v1::SubmitProofRequest& request) {
  const JobBoard::Ticket ticket = call.engine.submit(take_job(request));
  v1::SubmitProofResponse response;
  response.set_job_id(ticket.handle);
  response.set_queue_position(ticket.jobs_ahead);
  return response;
}

v1::AwaitProofResponse serve(const CallContext& call, const v1::AwaitProofRequest& request) {
  std::optional<Milliseconds> timeout;
  if (request.timeout_ms() != 0) timeout = Milliseconds(request.timeout_ms());
  const auto result = call.engine.jobs().await(request.job_id(), timeout, call.stop);
  if (result) return to_response(*result, request.job_id());
  v1::AwaitProofResponse response;
  response.set_job_id(request.job_id());
  response.set_status(v1::AwaitProofResponse::TIMEOUT);
  return response;
}

v1::CancelProofResponse serve(const CallContext& call, const v1::CancelProofRequest& request) {
  v1::CancelProofResponse response;
  response.set_was_running(call.engine.jobs().cancel(request.job_id()));
  return response;
}

v1::GetStatusResponse serve(const CallContext& call, const v1::GetStatusRequest& /*request*/) {
  const EngineStatus status = call.engine.status();
  v1::GetStatusResponse response;
  for (const auto& [report, name, job] : status.devices) {
    v1::GPUStatus& gpu = *response.add_gpus();
    gpu.set_ordinal(report.ordinal);
    gpu.set_name(name);
    gpu.set_vram_total_bytes(report.total_bytes);
    gpu.set_vram_free_bytes(report.free_bytes);
    if (!job) continue;
    gpu.set_current_job_id(job->handle);
    gpu.set_current_proof_kind(api_name_of(job->kind));
  }
  for (const KeyStatus& key : status.keys) {
    v1::SRSStatus& srs = *response.add_loaded_srs();
    srs.set_circuit_id(name_of(key.circuit));
    srs.set_tier(key.is_whole ? v1::SRSStatus::HOT : v1::SRSStatus::COLD);
    srs.set_size_bytes(key.bytes);
    srs.set_ref_count(key.users);
  }
  for (const auto& [kind, jobs] : status.jobs.unfinished) {
    v1::QueueStatus& queue = *response.add_queues();
    queue.set_proof_kind(api_name_of(kind));
    queue.set_pending(jobs.waiting);
    queue.set_in_progress(jobs.started);
  }
  response.set_total_proofs_completed(status.jobs.completed);
  response.set_total_proofs_failed(status.jobs.failed);
  response.set_uptime_seconds(whole(status.uptime) / 1000);
  return response;
}

v1::GetMetricsResponse serve(const CallContext& call, const v1::GetMetricsRequest& /*request*/) {
  v1::GetMetricsResponse response;
  response.set_prometheus_text(call.metrics.text(call.engine.status()));
  return response;
}

v1::PreloadSrsResponse serve(const CallContext& call, const v1::PreloadSrsRequest& request) {
  const Stopwatch stopwatch;
  const CircuitId id = parse_circuit_id(request.circuit_id());
  v1::PreloadSrsResponse response;
  response.set_already_loaded(call.engine.keys().acquire(id, call.stop).was_loaded);
  if (!response.already_loaded()) response.set_load_time_ms(whole(stopwatch.elapsed()));
  return response;
}

v1::EvictSrsResponse serve(const CallContext& call, const v1::EvictSrsRequest& request) {
  const auto freed = call.engine.keys().evict(parse_circuit_id(request.circuit_id()), call.stop);
  v1::EvictSrsResponse response;
  response.set_was_loaded(freed.has_value());
  response.set_freed_bytes(freed.value_or(0));
  return response;
}

}  // namespace cuzk
