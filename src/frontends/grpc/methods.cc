#include "frontends/grpc/methods.h"

#include "base/log.h"
#include "frontends/grpc/standard_methods.h"
#include "observe/history/job_record.h"

namespace cuzk {
namespace {

using google::protobuf::Message;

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

// A device's sums and quotients overlap, and that time counts once.
Milliseconds device_time(const std::vector<JobSpan>& spans) {
  std::map<size_t, std::vector<JobSpan>> by_device;
  for (const JobSpan& span : spans) {
    if (span.device) by_device[*span.device].push_back(span);
  }
  Milliseconds sum{};
  for (const auto& [device, tasks] : by_device) sum += work_time(tasks);
  return sum;
}

v1::AwaitProofResponse to_response(const JobResult& result, const std::string& job_id) {
  using Response = v1::AwaitProofResponse;
  Response response;
  response.set_job_id(job_id);
  if (result.error) {
    response.set_status(result.is_cancelled() ? Response::CANCELLED : Response::FAILED);
    response.set_error_message(printable(result.error->what()));
    response.set_error_kind(error_kind_of(*result.error));
    for (const auto& [number, cause] : result.faulty_sectors) {
      v1::FaultySector& sector = *response.add_faulty_sectors();
      sector.set_sector_number(number);
      sector.set_cause(printable(cause));
    }
  } else {
    response.set_status(Response::COMPLETED);
    response.set_proof(std::string(as_text(result.proof)));
  }
  const JobTimes& times = result.times;
  response.set_queue_wait_ms(whole_ms(times[JobStage::kQueue]));
  response.set_srs_load_ms(whole_ms(times[JobStage::kKey]));
  response.set_synthesis_ms(whole_ms(times[JobStage::kRead] + times[JobStage::kWitness]));
  response.set_gpu_compute_ms(whole_ms(device_time(result.spans)));
  response.set_total_ms(whole_ms(times.total));
  if (result.circuit) response.set_circuit_id(name_of(*result.circuit));
  add_times(*response.mutable_stages(), kJobStageNames, times.by_stage);
  add_times(*response.mutable_stages(), kStageNames, times.backend.by_stage);
  for (const JobSpan& span : result.spans) add_span(*response.add_spans(), span);
  return response;
}

Submission take_job(v1::SubmitProofRequest& submit) {
  Submission job{.name = submit.request_id(), .request = take_request(submit)};
  job.is_repeat = submit.is_repeat();
  job.priority = priority_of(submit.priority(), job.request.kind);
  return job;
}

// Turns the engine's answer into the call's. `respond` gives the response for a value.
template <class T, class Respond>
Reply<T> replying(const Reply<std::string>& reply, const Respond& respond) {
  return [reply, respond](Outcome<T> outcome) {
    if (outcome.error() != nullptr) return reply(*outcome.error());
    reply(respond(outcome.value()).SerializeAsString());
  };
}

void prove(CallContext& call, v1::ProveRequest& request) {
  const auto respond = [name = request.submit().request_id()](const JobResult& result) {
    v1::ProveResponse response;
    *response.mutable_result() =
        to_response(result, name.empty() ? std::to_string(result.id) : name);
    return response;
  };
  call.engine.prove(take_job(*request.mutable_submit()), std::move(call.grant), call.stop,
                    replying<JobResult>(call.reply, respond));
}

void submit_proof(CallContext& call, v1::SubmitProofRequest& request) {
  const Ticket ticket = call.engine.submit(take_job(request), std::move(call.grant));
  v1::SubmitProofResponse response;
  response.set_job_id(ticket.handle);
  response.set_queue_position(ticket.jobs_ahead);
  call.reply(response.SerializeAsString());
}

void await_proof(CallContext& call, v1::AwaitProofRequest& request) {
  std::optional<Milliseconds> timeout;
  if (request.timeout_ms() != 0) timeout = Milliseconds(request.timeout_ms());
  const auto respond = [id = request.job_id()](const std::optional<JobResult>& result) {
    if (result) return to_response(*result, id);
    v1::AwaitProofResponse response;
    response.set_job_id(id);
    response.set_status(v1::AwaitProofResponse::TIMEOUT);
    return response;
  };
  call.engine.await(request.job_id(), timeout, call.stop,
                    replying<std::optional<JobResult>>(call.reply, respond));
}

void cancel_proof(CallContext& call, v1::CancelProofRequest& request) {
  v1::CancelProofResponse response;
  response.set_was_running(call.engine.cancel(request.job_id()));
  call.reply(response.SerializeAsString());
}

void add_circuits(v1::GetStatusResponse& response, const EngineStatus& status) {
  for (const auto& [id, health] : status.health.circuits) {
    if (!health.is_of_interest()) continue;
    v1::CircuitStatus& circuit = *response.add_circuits();
    circuit.set_circuit_id(name_of(id));
    circuit.set_state(name_of(health.state));
    circuit.set_reason(printable(health.reason));
    const auto queued = status.jobs.queued.find(id);
    if (queued == status.jobs.queued.end()) continue;
    circuit.set_queued_jobs(queued->second.jobs);
    circuit.set_waiting_for(name_of(queued->second.first_waits_for));
  }
}

void get_status(Observer& observer, const v1::GetStatusRequest& /*request*/,
                const Reply<std::string>& reply) {
  const Snapshot now = observer.snapshot();
  const EngineStatus& status = now.engine;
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
    srs.set_test_key(key.is_test_key);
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
  response.set_state(now.why_unready.value_or("ready"));
  add_circuits(response, status);
  add_facts(*response.mutable_build(), now.build);
  add_facts(*response.mutable_settings(), now.settings);
  if (!status.devices.empty()) response.set_driver(status.devices[0].report.driver);
  for (const auto& [id, job] : now.activity.jobs) {
    if (job.end) continue;
    v1::JobProgress& progress = *response.add_jobs();
    progress.set_request_id(job.summary.name);
    progress.set_started(job.count(ActivityView::State::kPending) < job.partitions.size());
    progress.set_partitions(job.partitions.size());
    progress.set_partitions_done(job.count(ActivityView::State::kDone));
  }
  reply(response.SerializeAsString());
}

void get_metrics(Observer& observer, const v1::GetMetricsRequest& /*request*/,
                 const Reply<std::string>& reply) {
  v1::GetMetricsResponse response;
  response.set_prometheus_text(observer.metrics_text());
  reply(response.SerializeAsString());
}

void preload_srs(CallContext& call, v1::PreloadSrsRequest& request) {
  const auto respond = [stopwatch = Stopwatch()](bool was_loaded) {
    v1::PreloadSrsResponse response;
    response.set_already_loaded(was_loaded);
    if (!was_loaded) response.set_load_time_ms(whole_ms(stopwatch.elapsed()));
    return response;
  };
  call.engine.preload(parse_circuit_id(request.circuit_id()), call.stop,
                      replying<bool>(call.reply, respond));
}

void evict_srs(CallContext& call, v1::EvictSrsRequest& request) {
  const auto respond = [](std::optional<uint64_t> freed) {
    v1::EvictSrsResponse response;
    response.set_was_loaded(freed.has_value());
    response.set_freed_bytes(freed.value_or(0));
    return response;
  };
  call.engine.evict(parse_circuit_id(request.circuit_id()), call.stop,
                    replying<std::optional<uint64_t>>(call.reply, respond));
}

void get_history(Observer& observer, const v1::GetHistoryRequest& request,
                 const Reply<std::string>& reply) {
  const auto respond = [](std::string& json) {
    v1::GetHistoryResponse response;
    response.set_json(std::move(json));
    return response;
  };
  observer.read_history(request.query(), replying<std::string>(reply, respond));
}

template <class In, void (*Start)(CallContext&, In&)>
Method of_the_engine(std::string_view path, GrpcCode for_bad_input = GrpcCode::kInvalidArgument) {
  Method method{.path = path, .request_type = In::default_instance()};
  method.start = [](CallContext call, Message& request) { Start(call, static_cast<In&>(request)); };
  method.for_bad_input = for_bad_input;
  method.is_for_this_daemon =
      std::is_same_v<In, v1::PreloadSrsRequest> || std::is_same_v<In, v1::EvictSrsRequest>;
  if constexpr (std::is_same_v<In, v1::ProveRequest>) {
    method.job_in = [](const Message& request) -> auto& {
      return static_cast<const In&>(request).submit();
    };
  } else if constexpr (std::is_same_v<In, v1::SubmitProofRequest>) {
    method.job_in = [](const Message& request) -> auto& { return static_cast<const In&>(request); };
  }
  return method;
}

template <class In, auto LookUp>
Method of_the_state(std::string_view path, bool waits_for_engine = true) {
  const auto look_up = [](Observer& observer, const Message& request,
                          const Reply<std::string>& reply) {
    LookUp(observer, static_cast<const In&>(request), reply);
  };
  return {.path = path,
          .request_type = In::default_instance(),
          .look_up = look_up,
          .waits_for_engine = waits_for_engine};
}

template <class In, auto Answer>
Method answered_at_once(std::string_view path, Method::Shape shape = Method::Shape::kUnary) {
  const auto answer = [](const Readiness& readiness, const Message& request) {
    return Answer(readiness, static_cast<const In&>(request)).SerializeAsString();
  };
  return {.path = path,
          .request_type = In::default_instance(),
          .answer = answer,
          .shape = shape,
          .is_for_this_daemon = shape != Method::Shape::kUnary};
}

}  // namespace

const Method* find_method(std::string_view path) {
  using grpc::health::v1::HealthCheckRequest;
  using grpc::reflection::v1alpha::ServerReflectionRequest;
  static const std::array kMethods = {
      of_the_engine<v1::ProveRequest, prove>("/cuzk.v1.ProvingEngine/Prove"),
      of_the_engine<v1::SubmitProofRequest, submit_proof>("/cuzk.v1.ProvingEngine/SubmitProof"),
      of_the_engine<v1::AwaitProofRequest, await_proof>("/cuzk.v1.ProvingEngine/AwaitProof"),
      of_the_engine<v1::CancelProofRequest, cancel_proof>("/cuzk.v1.ProvingEngine/CancelProof"),
      of_the_state<v1::GetStatusRequest, get_status>("/cuzk.v1.ProvingEngine/GetStatus"),
      of_the_state<v1::GetMetricsRequest, get_metrics>("/cuzk.v1.ProvingEngine/GetMetrics",
                                                       /*waits_for_engine=*/false),
      // Clients of the Rust daemon expect INTERNAL for an unknown circuit id.
      of_the_engine<v1::PreloadSrsRequest, preload_srs>("/cuzk.v1.ProvingEngine/PreloadSRS",
                                                        GrpcCode::kInternal),
      of_the_engine<v1::EvictSrsRequest, evict_srs>("/cuzk.v1.ProvingEngine/EvictSRS"),
      of_the_state<v1::GetHistoryRequest, get_history>("/cuzk.v1.ProvingEngine/GetHistory"),
      answered_at_once<HealthCheckRequest, check_health>("/grpc.health.v1.Health/Check"),
      answered_at_once<HealthCheckRequest, watch_health>("/grpc.health.v1.Health/Watch",
                                                         Method::Shape::kWatch),
      answered_at_once<ServerReflectionRequest, reflect>(
          "/grpc.reflection.v1alpha.ServerReflection/ServerReflectionInfo",
          Method::Shape::kDialogue),
  };
  const auto found = std::ranges::find(kMethods, path, &Method::path);
  return found == kMethods.end() ? nullptr : &*found;
}

}  // namespace cuzk
