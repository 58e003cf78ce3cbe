// Runs the steps of a started job: witnesses and verification on the host, and tasks on devices.
#include "engine/jobs/job_runner.h"

namespace cuzk {
namespace {

JobStage stage_of(ProofRun::StepKind kind) {
  constexpr std::array kStages = {JobStage::kWitness, JobStage::kQuotient, JobStage::kSums,
                                  JobStage::kVerify, JobStage::kVerify};
  return kStages.at(static_cast<size_t>(kind));
}

TaskKind kind_of_task(const ProofRun::Step& step) {
  return step.kind == ProofRun::StepKind::kSums ? TaskKind::kSums : TaskKind::kQuotient;
}

}  // namespace

void JobRunner::perform(const action::StartJob& action) {
  JobData& job = jobs_.at(action.job);
  const CircuitId circuit = job.statement->id;
  end_wait_for_key(job);
  job.key = keys_.key_of(circuit);
  job.excused.clear();
  job.uses_outline = keys_.prefers_outline(circuit) && !job.outline_refused_by;
  job.run = std::make_shared<ProofRun>(
      job.statement, job.key, job.uses_outline ? WitnessForm::kOutline : WitnessForm::kWhole,
      hub_.scheduler.devices_to_itself(action.job));
  advance(job);
}

void JobRunner::advance(JobData& job) {
  const JobId id = job.ticket.id;
  for (ProofRun::Step& step : job.run->take_steps()) {
    if (!step.is_task()) {
      post_to_host(job, std::move(step));
      continue;
    }
    if (step.first_device && step.partition) tell(id, PartitionRedone{id, *step.partition});
    if (!job.first_task_queued_at) job.first_task_queued_at = hub_.since_start.elapsed();
    const TaskNumber number = step.order;
    hub_.scheduler.add_task(id, number, kind_of_task(step), step.first_device);
    job.tasks[number] = {std::move(step)};
  }
  if (job.run->ending()) return conclude(job, *job.run->ending());
  if (job.run->needs_no_device()) hub_.scheduler.job_is_verifying(id);
}

void JobRunner::post_to_host(JobData& job, ProofRun::Step step) {
  HostThreads& threads = threads_of(job);
  Crew& crew = step.kind == ProofRun::StepKind::kVerify ? threads.verifier
               : job.outline_refused_by                 ? slow_assigner_
                                                        : threads.assigner;
  const StageOfJob stage{job.ticket.id, stage_of(step.kind), step.partition};
  // Nobody waits for the sum of the inputs, so it is not reported as a stage.
  const bool is_a_stage = step.kind != ProofRun::StepKind::kInputs;
  auto run = [this, stage, is_a_stage, stop = job.stop.get_token(), work = std::move(step.work),
              on_running = job.on_running] {
    StepResult result{.context = {stop}};
    const auto body = [&] {
      throw_if_stopped(stop);
      if (on_running) on_running(true);
      result.commit = work({hub_.pool, result.context});
    };
    const std::optional<Error> failure =
        is_a_stage ? run_stage(stage, result, body) : failure_of(body);
    hub_.update([&] {
      JobData* own = find(stage.id, stop);
      if (own == nullptr) return;
      if (failure) return fail_job(*own, *failure, result.faulty_sectors);
      if (is_a_stage) record(*own, stage, result.start, result.time);
      result.commit(*own->run);
      advance(*own);
    });
  };
  crew.post(std::move(run), job.rank);
}

// A task that stalls cannot be killed, and may outlive its job. So it owns what it uses, and its
// result reaches the job only if the Scheduler still wants it.
void JobRunner::perform(const action::RunTask& action) {
  JobData& job = jobs_.at(action.job);
  end_wait_in_queue(job);
  const ProofRun::Step& step = job.tasks.at(action.task).step;
  const std::stop_source& stop = job.tasks.at(action.task).stop = {};
  const StageOfJob stage{action.job, stage_of(step.kind), step.partition, action.device};
  const auto result = std::make_shared<StepResult>(StepResult{.context = {stop.get_token()}});
  result->context.is_in_side_lane = action.lane == Lane::kSide;
  if (step.partition) result->context.next_witness = job.run->witness_after(*step.partition);
  auto task = [this, stage, result, stop, job_stop = job.stop.get_token(), work = step.work](
                  Backend& backend, const LoadedKey& key) {
    const std::stop_callback with_the_job(job_stop, [&] { stop.request_stop(); });
    const std::optional<Error> failure = run_stage(stage, *result, [&] {
      result->commit = work({hub_.pool, result->context, &backend, &key, *stage.device});
    });
    if (failure) throw Error(*failure);
  };
  const auto done = [this, stage, lane = action.lane, result](const std::optional<Error>& failure) {
    finish_task(stage, lane, *result, failure);
  };
  hub_.devices[action.device]->run(action.lane, job.statement->id, std::move(task),
                                   hub_.device_news(action.device, done));
}

void JobRunner::perform(const action::InterruptTask& action) {
  hub_.later([stop = jobs_.at(action.job).tasks.at(action.task).stop] { stop.request_stop(); });
}

void JobRunner::finish_task(StageOfJob stage, Lane lane, const StepResult& result,
                            const std::optional<Error>& failure) {
  Scheduler& scheduler = hub_.scheduler;
  const size_t device = *stage.device;
  stage.at = hub_.since_start.elapsed();
  const QueuedTask* wanted = scheduler.task_on(device, lane);
  const bool is_returned = failure || wanted == nullptr;
  if (is_returned && jobs_.contains(stage.id)) tell(stage.id, TaskReturned{stage});
  if (wanted == nullptr) return scheduler.task_ended(device, lane);
  JobData& job = jobs_.at(wanted->rank.job);
  const TaskNumber number = wanted->number;
  if (result.card_was_full) return scheduler.task_lacks_room(device, lane, failure->what());
  if (failure && failure->code() == ErrorCode::kOutOfMemory) {
    return scheduler.task_is_too_large(device, lane, *failure);
  }
  scheduler.task_ended(device, lane);
  if (failure) return handle_task_failure(job, number, device, *failure);
  job.tasks.erase(number);
  record(job, stage, result.start, result.time, result.context.times);
  result.commit(*job.run);
  advance(job);
}

// A device that calls the input bad may itself be faulty. So the host checks the input, or another
// device tries the task, before the caller is blamed.
void JobRunner::handle_task_failure(JobData& job, TaskNumber number, size_t device,
                                    const Error& error) {
  Scheduler& scheduler = hub_.scheduler;
  const JobId id = job.ticket.id;
  if (error.code() != ErrorCode::kInvalidInput) return fail_job(job, error);
  std::optional<Error> lack;
  if (job.uses_outline) {
    // Making the whole witness checks the input on the host, and names its faulty sectors. If the
    // input is sound, the job goes on with that witness.
    const uint64_t bytes =
        job.statement->public_inputs.size() * Witness::bytes_for(job.key->file->circuit());
    lack = scheduler.lack_of_memory(id, bytes);
    if (!lack) {
      job.outline_refused_by = device;
      drop_run(job);
      return scheduler.restart_job(id, bytes);
    }
  }
  job.suspects.insert(device);
  if (!std::exchange(job.tasks.at(number).has_failed, true)) {
    return scheduler.add_task(id, number, kind_of_task(job.tasks.at(number).step), device);
  }
  if (lack) {
    const std::string what = concat(error.what(), ". To name the faulty sectors, ", lack->what());
    if (job.suspects.size() > 1) return fail_job(job, Error(ErrorCode::kInvalidInput, what));
    // Nothing shows that the device is wrong either, so this is not counted against it.
    return fail_job(job, Error(ErrorCode::kDevice,
                               what + ". Only one device has checked the input, so either the "
                                      "input or that device may be at fault"));
  }
  fail_job(job,
           Error(ErrorCode::kDevice,
                 concat("a device refused a witness that the host had checked: ", error.what())));
  scheduler.count_wrong_result(device);
}

// A flipped bit in a device's copy of the key would make it err again until it was retired, so the
// copy is renewed. It may have spoilt the other running jobs too, and counts only for the first.
std::set<size_t> JobRunner::renew_copies(JobData& job, std::set<size_t> suspects) {
  const CircuitId circuit = job.statement->id;
  std::erase_if(suspects, [&](size_t device) { return job.excused.contains(device); });
  for (const size_t device : suspects) {
    if (!hub_.scheduler.keys().renew(device, circuit)) continue;
    for (auto& [id, other] : jobs_) {
      if (other.run && other.statement->id == circuit) other.excused.insert(device);
    }
  }
  return suspects;
}

void JobRunner::conclude(JobData& job, const ProofRun::Ending& ending) {
  Scheduler& scheduler = hub_.scheduler;
  const JobId id = job.ticket.id;
  std::set<size_t> suspects = renew_copies(job, ending.suspects);
  if (ending.error) {
    for (const size_t device : suspects) scheduler.count_wrong_result(device);
    // That may have retired the last card, and then the job starts again on the CPU.
    if (scheduler.find(id) == nullptr || !scheduler.find(id)->has_started()) return;
    if (ending.key_is_suspect && !job.doubt)
      return doubt_the_key(job, *ending.error, ending.holders);
    return fail_job(job, *ending.error);
  }
  // The proof shows that the devices which called its input or its key bad were wrong.
  suspects.merge(job.suspects);
  if (job.outline_refused_by) suspects.insert(*job.outline_refused_by);
  if (job.doubt && job.doubt->version == keys_.version_of(job.statement->id)) {
    suspects.merge(job.doubt->holders);
  }
  if (ending.key_is_suspect) keys_.discard(job.statement->id, std::nullopt);
  job.result.proof = ending.proof;
  scheduler.job_is_proved(id);
  for (const size_t device : suspects) scheduler.count_wrong_result(device);
}

}  // namespace cuzk
