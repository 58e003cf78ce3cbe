#include "frontends/grpc/methods.h"

#include "base/quote.h"
#include "observe/log.h"

namespace cuzk {
namespace {

Priority priority_of(v1::Priority priority, ProofKind kind) {
  switch (priority) {
    case v1::PRIORITY_UNSPECIFIED:
      return class_of(kind).priority;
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

static_assert(static_cast<int>(Tier::kWarm) == v1::SRSStatus::WARM &&
              static_cast<int>(Tier::kCold) == v1::SRSStatus::COLD);

template <size_t Count>
void add_times(google::protobuf::RepeatedPtrField<v1::StageTime>& list,
               const std::array<const char*, Count>& names,
               const std::array<Milliseconds, Count>& times) {
  for (size_t i = 0; i < Count; ++i) {
    v1::StageTime& time = *list.Add();
    time.set_name(names[i]);
    time.set_ms(times[i].count());
  }
}

void add_span(v1::Span& message, const JobSpan& span) {
  message.set_name(kJobStageNames[static_cast<size_t>(span.stage)]);
  if (span.partition) message.set_partition(*span.partition);
  message.set_start_ms(span.start.count());
  message.set_ms(span.time.count());
  if (!span.device) return;
  message.set_device(*span.device);
  add_times(*message.mutable_parts(), kStageNames, span.backend.by_stage);
}

void add_facts(google::protobuf::RepeatedPtrField<v1::Fact>& list, const Facts& facts) {
  for (const auto& [name, value] : facts) {
    v1::Fact& fact = *list.Add();
    fact.set_name(name);
    fact.set_value(printable(value));
  }
}

v1::AwaitProofResponse to_response(const JobResult& result, const std::string& job_id) {
  using Response = v1::AwaitProofResponse;
  Response response;
  response.set_job_id(job_id);
  if (result.error) {
    response.set_status(result.is_cancelled() ? Response::CANCELLED : Response::FAILED);
    response.set_error_message(printable(result.error->what()));
  } else {
    response.set_status(Response::COMPLETED);
    response.set_proof(std::string(as_text(result.proof)));
  }
  const JobTimes& times = result.times;
  response.set_queue_wait_ms(whole_ms(times[JobStage::kQueue]));
  response.set_srs_load_ms(whole_ms(times[JobStage::kKey]));
  response.set_synthesis_ms(whole_ms(times[JobStage::kRead] + times[JobStage::kWitness]));
  response.set_gpu_compute_ms(whole_ms(times[JobStage::kQuotient] + times[JobStage::kSums]));
  response.set_total_ms(whole_ms(times.total));
  if (result.circuit) response.set_circuit_id(name_of(*result.circuit));
  add_times(*response.mutable_stages(), kJobStageNames, times.by_stage);
  add_times(*response.mutable_stages(), kStageNames, times.backend.by_stage);
  for (const JobSpan& span : result.spans) add_span(*response.add_spans(), span);
  return response;
}

Submission take_job(v1::SubmitProofRequest& submit) {
  Submission job{.name = submit.request_id(), .request = take_request(submit)};
  job.priority = priority_of(submit.priority(), job.request.kind);
  return job;
}

}  // namespace

v1::ProveResponse serve(const CallContext& call, v1::ProveRequest& request) {
  const auto result = wait_for_reply<JobResult>([&](const auto& reply) {
    call.engine().prove(take_job(*request.mutable_submit()), {}, call.stop, reply);
  });
  const std::string& name = request.submit().request_id();
  v1::ProveResponse response;
  *response.mutable_result() = to_response(result, name.empty() ? std::to_string(result.id) : name);
  return response;
}

v1::SubmitProofResponse serve(const CallContext& call, v1::SubmitProofRequest& request) {
  const Ticket ticket = call.engine().submit(take_job(request));
  v1::SubmitProofResponse response;
  response.set_job_id(ticket.handle);
  response.set_queue_position(ticket.jobs_ahead);
  return response;
}

v1::AwaitProofResponse serve(const CallContext& call, const v1::AwaitProofRequest& request) {
  std::optional<Milliseconds> timeout;
  if (request.timeout_ms() != 0) timeout = Milliseconds(request.timeout_ms());
  const auto result = wait_for_reply<std::optional<JobResult>>(
      [&](const auto& reply) { call.engine().await(request.job_id(), timeout, call.stop, reply); });
  if (result) return to_response(*result, request.job_id());
  v1::AwaitProofResponse response;
  response.set_job_id(request.job_id());
  response.set_status(v1::AwaitProofResponse::TIMEOUT);
  return response;
}

v1::CancelProofResponse serve(const CallContext& call, const v1::CancelProofRequest& request) {
  v1::CancelProofResponse response;
  response.set_was_running(call.engine().cancel(request.job_id()));
  return response;
}

v1::GetStatusResponse serve(const CallContext& call, const v1::GetStatusRequest& /*request*/) {
  const EngineStatus status = call.engine().status();
  v1::GetStatusResponse response;
  for (const auto& [report, name, job, index] : status.devices) {
    v1::GPUStatus& gpu = *response.add_gpus();
    gpu.set_ordinal(report.ordinal);
    gpu.set_name(name);
    gpu.set_vram_total_bytes(report.total_bytes);
    gpu.set_vram_free_bytes(report.free_bytes);
    response.set_pinned_memory_bytes(report.pinned_bytes);
    response.set_pinned_memory_limit_bytes(report.pinned_limit);
    if (!job) continue;
    gpu.set_current_job_id(job->handle);
    gpu.set_current_proof_kind(api_name_of(job->kind));
  }
  for (const KeyStatus& key : status.keys) {
    v1::SRSStatus& srs = *response.add_loaded_srs();
    srs.set_circuit_id(name_of(key.circuit));
    srs.set_tier(static_cast<v1::SRSStatus::Tier>(key.residence.tier));
    srs.set_size_bytes(key.residence.bytes);
    srs.set_ref_count(key.users);
    srs.set_prepared(key.is_prepared);
  }
  for (const auto& [kind, jobs] : status.jobs.unfinished) {
    v1::QueueStatus& queue = *response.add_queues();
    queue.set_proof_kind(api_name_of(kind));
    queue.set_pending(jobs.waiting);
    queue.set_in_progress(jobs.started);
  }
  response.set_total_proofs_completed(status.jobs.completed());
  response.set_total_proofs_failed(status.jobs.failed());
  response.set_uptime_seconds(whole_ms(status.uptime) / 1000);
  add_facts(*response.mutable_build(), call.state.build);
  add_facts(*response.mutable_settings(), call.state.settings);
  if (!status.devices.empty()) response.set_driver(status.devices[0].report.driver);
  for (const auto& [id, job] : call.state.activity.view().jobs) {
    if (job.end) continue;
    v1::JobProgress& progress = *response.add_jobs();
    progress.set_request_id(job.name);
    progress.set_started(job.count(ActivityView::State::kPending) < job.partitions.size());
    progress.set_partitions(job.partitions.size());
    progress.set_partitions_done(job.count(ActivityView::State::kDone));
  }
  return response;
}

grpc::health::v1::HealthCheckResponse serve(const CallContext& call,
                                            const grpc::health::v1::HealthCheckRequest& request) {
  using Response = grpc::health::v1::HealthCheckResponse;
  require(request.service().empty() || request.service() == "cuzk.v1.ProvingEngine",
          ErrorCode::kNotFound, "there is no service ", quote(request.service()));
  Response response;
  response.set_status(call.state.why_unready() ? Response::NOT_SERVING : Response::SERVING);
  return response;
}

v1::GetMetricsResponse serve(const CallContext& call, const v1::GetMetricsRequest& /*request*/) {
  v1::GetMetricsResponse response;
  response.set_prometheus_text(call.state.metrics.text(call.state.status()));
  return response;
}

v1::PreloadSrsResponse serve(const CallContext& call, const v1::PreloadSrsRequest& request) {
  const Stopwatch stopwatch;
  const CircuitId id = parse_circuit_id(request.circuit_id());
  v1::PreloadSrsResponse response;
  response.set_already_loaded(wait_for_reply<bool>(
      [&](const auto& reply) { call.engine().preload(id, call.stop, reply); }));
  if (!response.already_loaded()) response.set_load_time_ms(whole_ms(stopwatch.elapsed()));
  return response;
}

v1::EvictSrsResponse serve(const CallContext& call, const v1::EvictSrsRequest& request) {
  const auto freed = wait_for_reply<std::optional<uint64_t>>([&](const auto& reply) {
    call.engine().evict(parse_circuit_id(request.circuit_id()), call.stop, reply);
  });
  v1::EvictSrsResponse response;
  response.set_was_loaded(freed.has_value());
  response.set_freed_bytes(freed.value_or(0));
  return response;
}

}  // namespace cuzk
