// A job's arrival, its reading and its end. job_steps.cc has what lies between.
#include "engine/jobs/job_runner.h"

#include "engine/trouble.h"
#include "filecoin/faulty_sectors.h"
#include "filecoin/named_sectors.h"
#include "prover/statement_bytes.h"

namespace cuzk {
namespace {

constexpr size_t kLongestNameInAnEvent = 1024;
constexpr JobId kFirstWarmUpId = JobId{1} << 63;

JobOrigin origin_of(const Submission& submission) {
  const Request& request = submission.request;
  return {
      submission.name.substr(0, kLongestNameInAnEvent),
      request.miner_id != 0 ? std::optional(request.miner_id) : std::nullopt,
      named_sectors(request.kind, request.miner_id, request.sector_number, request.vanilla_proofs),
      submission.is_repeat};
}

}  // namespace

std::vector<std::unique_ptr<JobRunner::HostThreads>> JobRunner::make_host_threads() {
  std::vector<std::unique_ptr<HostThreads>> lines(kJobLines);
  for (const JobClass& of : kJobClasses) {
    auto& line = lines.at(static_cast<size_t>(of.line));
    if (!line) line = std::make_unique<HostThreads>(of.lane == Lane::kUrgent);
  }
  return lines;
}

JobRunner::HostThreads& JobRunner::threads_of(const JobData& job) {
  return *host_threads_.at(static_cast<size_t>(class_of(job.ticket.kind).line));
}

Ticket JobRunner::submit(Submission submission, Admission::Grant grant, const std::stop_token& stop,
                         Reply<JobResult> reply, bool is_a_warm_up) {
  const ProofKind kind = submission.request.kind;
  const Priority priority = submission.effective_priority();
  const uint64_t bytes = payload_bytes(submission.request);
  if (!grant) grant = hub_.admission.take(kind, bytes);
  const auto caller = reply ? std::make_shared<Waiter<JobResult>>(std::move(reply)) : nullptr;
  const JobOrigin origin = origin_of(submission);
  Ticket ticket{.kind = kind};
  hub_.update([&] {
    if (const auto refusal = hub_.scheduler.refusal(kind, submission.ignores_queue_limit)) {
      throw Error(*refusal);
    }
    const JobId id = ticket.id = is_a_warm_up ? --last_warm_up_id_ : ++last_id_;
    // If there is no memory for this, the Scheduler must not have heard of the job.
    JobData& job = jobs_[id];
    if (!is_a_warm_up) ticket.handle = board_.add(id, submission.name, caller != nullptr);
    ticket.jobs_ahead = hub_.scheduler.job_arrived({priority, id}, kind, bytes, !is_a_warm_up);
    if (origin.is_repeat) hub_.scheduler.job_is_a_repeat(id);
    job = {.ticket = ticket,
           .rank = {priority, id},
           .caller = caller,
           .grant = std::make_shared<Admission::Grant>(std::move(grant)),
           .origin = origin,
           .on_running = std::move(submission.on_running),
           .request = std::make_shared<Request>(std::move(submission.request)),
           .result = {.id = id, .kind = kind},
           .arrived_at = hub_.since_start.elapsed()};
    tell(id, JobAccepted{id, origin, kind, priority});
  });
  if (caller) {
    hub_.on_stop(*caller, stop, [this, id = ticket.id] {
      hub_.scheduler.end_job(id,
                             Error(ErrorCode::kCancelled, "cancelled, since its call has ended"));
    });
  }
  return ticket;
}

void JobRunner::perform(const action::ReadJob& action) {
  JobData& job = jobs_.at(action.job);
  auto read = [this, id = action.job, kind = job.ticket.kind, stop = job.stop.get_token(),
               request = holds_requests_ ? job.request : std::move(job.request), grant = job.grant,
               on_running = job.on_running]() mutable {
    const StageOfJob stage{id, JobStage::kRead};
    StepResult result{.context = {stop}};
    std::shared_ptr<const Statement> statement;
    const std::optional<Error> failure = run_stage(stage, result, [&] {
      statement = std::make_shared<const Statement>(read_statement(*request, hub_.pool));
    });
    uint64_t bytes = failure ? 0 : statement_bytes(*statement);
    if (holds_requests_) bytes += payload_bytes(*request);
    // A statement can take more memory than the request that it was read from.
    if (bytes > grant->bytes()) *grant = hub_.admission.take(kind, bytes);
    request.reset();
    std::exchange(grant, nullptr)->shrink_to(bytes);
    if (on_running && !failure) on_running(false);
    hub_.update([&] {
      hub_.scheduler.read_ended(kind);
      JobData* own = find(id, stop);
      if (own == nullptr) return;
      if (failure) return fail_job(*own, *failure, result.faulty_sectors);
      own->statement = statement;
      own->result.circuit = statement->id;
      own->read_at = hub_.since_start.elapsed();
      tell(id, JobRead{id, statement->id});
      for (const std::string& note : statement->notes) tell(id, JobNoted{id, note});
      record(*own, stage, result.start, result.time);
      tell(id, StageStarted{{.id = id, .stage = JobStage::kKey, .at = own->read_at}});
      hub_.scheduler.job_read(id, statement->id, bytes);
    });
  };
  threads_of(job).reader.post(std::move(read));
}

void JobRunner::perform(const action::PauseJob& action) {
  JobData& job = jobs_.at(action.job);
  drop_run(job);
  if (!action.is_first) return;
  tell(action.job,
       JobNoted{action.job, concat(action.error.what(), "; trying again for up to ",
                                   class_of(job.ticket.kind).retries_for.count(), " s")});
}

void JobRunner::perform(const action::EndJob& action) {
  JobData& job = jobs_.at(action.job);
  if (job.statement) end_wait_for_key(job);
  end_wait_in_queue(job);
  drop_run(job);
  if (action.error) {
    job.result.error = as_callers_see_it(*action.error);
    job.result.proof.clear();
  }
  job.result.times.total = hub_.since_start.elapsed() - job.arrived_at;
  const auto result = std::make_shared<const JobResult>(std::move(job.result));
  JobFinished event{*result, std::move(job.origin)};
  if (holds_requests_ && result->error && !result->is_cancelled()) event.request = job.request;
  if (job.key) {
    for (const KeyStatus& key : keys_.status()) {
      if (key.circuit == result->circuit) event.key = key;
    }
  }
  tell(action.job, std::move(event));
  if (job.key) keys_.note_use(*result->circuit);
  // The request's bytes are given back before the caller hears of the end.
  hub_.later([request = std::move(job.request), grant = std::move(job.grant)]() mutable {
    request.reset();
    grant.reset();
  });
  if (action.job < kFirstWarmUpId) board_.finish(result);
  if (job.caller) hub_.answer(std::move(job.caller), *result);
  if (job.statement)
    cleaner_.post([statement = std::move(job.statement), key = std::move(job.key)] {});
  jobs_.erase(action.job);
}

void JobRunner::end_wait_for_key(JobData& job) {
  if (job.key) return;
  const CircuitId circuit = job.statement->id;
  const Milliseconds now = hub_.since_start.elapsed();
  const bool has_key = hub_.scheduler.keys().is_usable(circuit);
  const Milliseconds had_key = has_key ? std::max(job.read_at, keys_.ready_at(circuit)) : now;
  record(job, {job.ticket.id, JobStage::kKey}, job.read_at, had_key - job.read_at);
  if (has_key) job.time_in_queue = now - had_key;
}

void JobRunner::end_wait_in_queue(JobData& job) {
  const std::optional<Milliseconds> before = std::exchange(job.time_in_queue, std::nullopt);
  if (!before) return;
  const Milliseconds now = hub_.since_start.elapsed();
  const Milliseconds time = *before + now - job.first_task_queued_at.value_or(now);
  record(job, {job.ticket.id, JobStage::kQueue}, now - time, time);
}

void JobRunner::drop_run(JobData& job) {
  hub_.later([stop = std::exchange(job.stop, {})] { stop.request_stop(); });
  if (job.run) cleaner_.post([run = std::move(job.run), tasks = std::exchange(job.tasks, {})] {});
}

void JobRunner::fail_job(JobData& job, const Error& error, SectorFaults faulty_sectors) {
  job.result.faulty_sectors = std::move(faulty_sectors);
  const JobId id = job.ticket.id;
  if (!job.run) return hub_.scheduler.end_job(id, error);
  if (is_about_the_key(error) && !job.doubt) return doubt_the_key(job, error, {});
  // The key is unloaded, so that a file which is put right needs no restart.
  if (is_about_the_key(error)) keys_.discard(job.statement->id, error.what());
  const bool may_pass = error.code() == ErrorCode::kIo || error.code() == ErrorCode::kOutOfMemory;
  may_pass ? hub_.scheduler.job_met_trouble(id, error) : hub_.scheduler.end_job(id, error);
}

// Card memory need not have error correction, so a key is read afresh before it is blamed.
void JobRunner::doubt_the_key(JobData& job, const Error& error, std::set<size_t> holders) {
  const JobId id = job.ticket.id;
  const CircuitId circuit = job.statement->id;
  // Several jobs may meet one bad copy. It counts against its device only for the first of them.
  if (!hub_.scheduler.keys().is_usable(circuit)) holders.clear();
  job.doubt = {keys_.version_of(circuit), std::move(holders)};
  tell(id,
       JobNoted{id, concat("its key is read afresh, to see whether this holds: ", error.what())});
  keys_.discard(circuit, std::nullopt);
  drop_run(job);
  hub_.scheduler.restart_job(id, std::nullopt);
}

JobRunner::JobData* JobRunner::find(JobId id, const std::stop_token& stop) {
  const auto found = jobs_.find(id);
  return found != jobs_.end() && found->second.stop.get_token() == stop ? &found->second : nullptr;
}

std::optional<Error> JobRunner::run_stage(const StageOfJob& stage, StepResult& result,
                                          const std::function<void()>& body) {
  return failure_of([&] {
    throw_if_stopped(result.context.stop);
    StageStarted started{stage};
    started.at = result.start = hub_.since_start.elapsed();
    tell(stage.id, started);
    try {
      body();
    } catch (const FaultySectors& error) {
      result.faulty_sectors = error.causes();
      throw;
    } catch (const CardIsFull&) {
      result.card_was_full = true;
      throw;
    }
    result.time = hub_.since_start.elapsed() - result.start;
  });
}

void JobRunner::record(JobData& job, StageOfJob stage, Milliseconds start, Milliseconds time,
                       const StageTimes& backend) {
  stage.at = start + time;
  tell(stage.id, StageFinished{stage, time, backend});
  job.result.times[stage.stage] += time;
  job.result.spans.push_back({stage.stage, stage.partition, stage.device, start, time, backend});
  for (size_t i = 0; i < kStageNames.size(); ++i) {
    job.result.times.backend.by_stage[i] += backend.by_stage[i];
  }
  job.result.times.backend.link_bytes += backend.link_bytes;
}

void JobRunner::tell(JobId id, Event event) {
  if (id < kFirstWarmUpId) hub_.events.push(std::move(event));
}

std::optional<Ticket> JobRunner::ticket_of(JobId id) const {
  if (id >= kFirstWarmUpId || !jobs_.contains(id)) return std::nullopt;
  return jobs_.at(id).ticket;
}

void JobRunner::close() {
  for (const auto& line : host_threads_) {
    for (Crew* crew : {&line->reader, &line->assigner, &line->verifier}) crew->close();
  }
  slow_assigner_.close();
  cleaner_.close();
}

}  // namespace cuzk
