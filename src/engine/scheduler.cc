// The Scheduler's record of what has happened. scheduler_plan.cc decides what to do next.
#include "engine/scheduler.h"

#include <utility>

namespace cuzk {
namespace {

constexpr uint64_t kTicksInASecond = std::chrono::seconds(1) / Scheduler::kTick;
constexpr uint64_t kLongestPause = 8 * kTicksInASecond;

}  // namespace

Scheduler::Scheduler(const std::vector<DeviceSpec>& devices, const Limits& limits)
    : limits_(limits) {
  require(!devices.empty(), ErrorCode::kInternal, "the engine needs a backend");
  for (const DeviceSpec& spec : devices) devices_.push_back({spec});
}

void Scheduler::tick() {
  ++ticks_;
  keys_.tick();
  std::vector<JobId> overdue;
  for (const auto& [id, last_tick] : proved_) {
    if (last_tick <= ticks_) overdue.push_back(id);
  }
  for (const JobId id : overdue) finish(id, std::nullopt);
  for (const auto& [id, last_tick] : std::map(pausing_)) {
    if (last_tick <= ticks_) move(jobs_.at(id), JobState::kWaiting);
  }
}

std::optional<Error> Scheduler::refusal(ProofKind kind, bool ignores_queue_limit) const {
  if (intake_ == Intake::kNone || (intake_ != Intake::kAll && !class_of(kind).has_deadline)) {
    return Error(ErrorCode::kStopping, "the daemon is stopping");
  }
  const auto found = counts_.unfinished.find(kind);
  const size_t jobs =
      found == counts_.unfinished.end() ? 0 : found->second.waiting + found->second.started;
  if (ignores_queue_limit || jobs < limits_.jobs_of_a_kind) return std::nullopt;
  return Error(ErrorCode::kBusy, concat("there are ", jobs, " unfinished ", name_of(kind),
                                        " jobs already, which is daemon.queue_limit"));
}

size_t Scheduler::job_arrived(Rank rank, ProofKind kind, uint64_t request_bytes, bool is_counted) {
  Entry& job = jobs_.try_emplace(rank.job, rank, kind, request_bytes).first->second;
  job.is_counted = is_counted;
  line_of(job.of).arriving.insert(rank);
  if (!is_counted) return 0;
  size_t ahead = 0;
  for (auto p = static_cast<size_t>(rank.priority); p < by_priority_.size(); ++p) {
    ahead += by_priority_[p];
  }
  ++by_priority_.at(static_cast<size_t>(rank.priority));
  ++counts_.unfinished[kind].waiting;
  return ahead;
}

void Scheduler::job_read(JobId id, CircuitId circuit, uint64_t statement_bytes) {
  Entry& job = jobs_.at(id);
  job.circuit = circuit;
  job.request_bytes = statement_bytes;
  queues_[circuit].all.insert(job.rank);
  move(job, JobState::kWaiting);
}

void Scheduler::read_ended(ProofKind kind) { line_of(class_of(kind)).is_reading = false; }

void Scheduler::add_task(JobId id, TaskNumber number, TaskKind kind, std::optional<size_t> avoid) {
  Entry& job = jobs_.at(id);
  if (job.state() != JobState::kProving) move(job, JobState::kProving);
  queues_.at(*job.circuit).tasks.insert({job.rank, number, kind, avoid});
}

void Scheduler::job_is_verifying(JobId id) {
  Entry& job = jobs_.at(id);
  if (job.state() != JobState::kVerifying) move(job, JobState::kVerifying);
}

void Scheduler::restart_job(JobId id, std::optional<uint64_t> witness_bytes) {
  Entry& job = jobs_.at(id);
  release(job);
  if (witness_bytes) job.own_witness_bytes = witness_bytes;
  move(job, JobState::kWaiting);
}

// A job that is not counted is a warm-up, whose owner has its own way of trying again.
void Scheduler::job_met_trouble(JobId id, const Error& error) {
  Entry& job = jobs_.at(id);
  const bool is_first = !job.first_trouble;
  if (is_first) job.first_trouble = ticks_;
  const uint64_t last_try = *job.first_trouble + job.of.retries_for / kTick;
  if (ticks_ >= last_try || !job.is_counted) return finish(id, error);
  release(job);
  move(job, JobState::kPausing);
  job.pause = std::clamp<uint64_t>(2 * job.pause, 1, kLongestPause);
  pausing_[id] = std::min(ticks_ + job.pause, last_try);
  actions_.emplace_back(action::PauseJob{id, error, is_first});
}

void Scheduler::give_up(JobId id, const Error& error, bool may_pass) {
  may_pass ? job_met_trouble(id, error) : finish(id, error);
}

void Scheduler::job_is_proved(JobId id) {
  job_is_verifying(id);
  Entry& job = jobs_.at(id);
  if (!has_older_equal(job)) return finish(id, std::nullopt);
  release(job);
  proved_[id] = ticks_ + kTicksInASecond;
}

void Scheduler::end_job(JobId id, const Error& error) { finish(id, error); }

void Scheduler::close(const Error& error) {
  intake_ = Intake::kNone;
  std::set<JobId> ids;
  for (const auto& [id, job] : jobs_) ids.insert(id);
  for (const JobId id : ids) finish(id, proved_.contains(id) ? std::nullopt : std::optional(error));
}

// Every change of a job's state goes through here, which keeps the queues and counts in step.
void Scheduler::move(Entry& job, JobState next) {
  const JobState old = job.state();
  const bool had_started = job.has_started();
  job.move_to(next);
  if (old == JobState::kArriving) line_of(job.of).arriving.erase(job.rank);
  if (old == JobState::kPausing) pausing_.erase(job.rank.job);
  if (old == JobState::kWaiting || next == JobState::kWaiting) {
    std::set<Rank>& waiting = queues_.at(*job.circuit).waiting;
    if (old == JobState::kWaiting) waiting.erase(job.rank);
    if (next == JobState::kWaiting) waiting.insert(job.rank);
    keys_.set_has_waiting_jobs(*job.circuit, !waiting.empty());
  }
  if (!job.is_counted) return;
  JobCounts::Unfinished& counts = counts_.unfinished[job.of.kind];
  --(had_started ? counts.started : counts.waiting);
  if (next != JobState::kEnded) ++(job.has_started() ? counts.started : counts.waiting);
  if (next == JobState::kEnded) --by_priority_.at(static_cast<size_t>(job.rank.priority));
  if (counts.started + counts.waiting == 0) counts_.unfinished.erase(job.of.kind);
}

// Gives up the job's tasks, its lease and its witnesses' memory.
void Scheduler::release(Entry& job) {
  if (!job.lease) return;
  job.lease.reset();
  witness_bytes_ -= std::exchange(job.held_bytes, 0);
  --line_of(job.of).started;
  Queue& queue = queues_.at(*job.circuit);
  queue.started.erase(job.rank);
  queue.too_large.erase(job.rank);
  queue.tasks.erase(queue.tasks.lower_bound({job.rank, 0}),
                    queue.tasks.upper_bound({job.rank, UINT32_MAX}));
  for (DeviceState& device : devices_) {
    for (std::optional<DeviceState::Running>& running : device.lanes) {
      if (running && running->task.rank == job.rank) running->is_given_up = true;
    }
  }
}

// Ends the job, and then the proved jobs that waited only for it.
void Scheduler::finish(JobId id, const std::optional<Error>& error) {
  auto found = jobs_.find(id);
  for (std::optional<Error> outcome = error; found != jobs_.end(); outcome.reset()) {
    Entry& job = found->second;
    release(job);
    move(job, JobState::kEnded);
    proved_.erase(job.rank.job);
    if (job.is_counted && !job.is_repeat) {
      JobCounts::Finished& counts = counts_.finished[job.of.kind];
      const bool is_cancelled = outcome && is_cancellation(*outcome);
      ++(!outcome ? counts.completed : is_cancelled ? counts.cancelled : counts.failed);
    }
    actions_.emplace_back(action::EndJob{job.rank.job, outcome});
    std::optional<JobId> next;
    if (job.circuit) {
      std::set<Rank>& all = queues_.at(*job.circuit).all;
      const auto after = all.erase(all.find(job.rank));
      if (after != all.end()) next = after->job;
    }
    jobs_.erase(found);
    const bool is_due = next && proved_.contains(*next) && !has_older_equal(jobs_.at(*next));
    found = is_due ? jobs_.find(*next) : jobs_.end();
  }
}

bool Scheduler::has_older_equal(const Entry& job) const {
  const std::set<Rank>& all = queues_.at(*job.circuit).all;
  const auto place = all.find(job.rank);
  return place != all.begin() && std::prev(place)->priority == job.rank.priority;
}

void Scheduler::device_started(size_t device, const std::string& name) {
  devices_.at(device).phase = DeviceState::Phase::kInService;
  actions_.emplace_back(action::Tell{DeviceJoined{device, name}});
}

void Scheduler::device_is_full(size_t device, const std::string& why) {
  DeviceState& state = devices_.at(device);
  state.phase = DeviceState::Phase::kUnstarted;
  if (std::exchange(state.next_start, ticks_ + kTicksInASecond) == 0) {
    actions_.emplace_back(action::Tell{DeviceWaiting{device, why}});
  }
}

void Scheduler::device_tuned(size_t device) {
  devices_.at(device).tuning = DeviceState::Tuning::kDone;
}
void Scheduler::hold_tuning() { tune_from_ = ticks_ + 10 * kTicksInASecond; }
void Scheduler::release_tuning() { tune_from_ = 0; }

void Scheduler::task_ended(size_t device, Lane lane) {
  std::optional<DeviceState::Running>& running = devices_.at(device).in(lane);
  keys_.task_ended(device, running->circuit);
  running.reset();
}

void Scheduler::task_lacks_room(size_t device, Lane lane, const std::string& why) {
  std::optional<DeviceState::Running>& running = devices_.at(device).in(lane);
  keys_.pause(device, running->circuit, why);
  requeue(*running);
  running.reset();
}

void Scheduler::task_is_too_large(size_t device, Lane lane, const Error& error) {
  DeviceState::Running& running = *devices_.at(device).in(lane);
  if (!running.is_given_up) {
    running.task.too_large_for.insert(device);
    queues_.at(running.circuit).too_large.insert_or_assign(running.task.rank, error);
    requeue(running);
  }
  task_ended(device, lane);
}

void Scheduler::task_is_slow(size_t device, Lane lane) {
  std::optional<DeviceState::Running>& running = devices_.at(device).in(lane);
  if (!running || running->task.has_moved) return;
  if (!could_run_elsewhere(device, running->circuit, running->task)) return;
  running->task.has_moved = true;
  requeue(*running);
}

void Scheduler::requeue(DeviceState::Running& running) {
  if (!std::exchange(running.is_given_up, true))
    queues_.at(running.circuit).tasks.insert(running.task);
}

void Scheduler::count_wrong_result(size_t device) {
  if (++devices_.at(device).wrong_results < kMostWrongResults) return;
  retire(device, concat("it gave ", kMostWrongResults, " wrong results"));
}

void Scheduler::retire(size_t device, const std::string& why) {
  using enum DeviceState::Phase;
  DeviceState& state = devices_.at(device);
  if (std::exchange(state.phase, kRetired) == kRetired) return;
  for (std::optional<DeviceState::Running>& running : state.lanes) {
    if (running) requeue(*running);
    running.reset();
  }
  keys_.forget_device(device);
  last_loss_ = why;
  const size_t left = std::ranges::count_if(devices_, &DeviceState::is_a_card_that_is_left);
  actions_.emplace_back(action::RetireDevice{device});
  actions_.emplace_back(action::Tell{DeviceLost{device, why, left}});
  if (!devices_.back().is_fallback || devices_.back().phase == kRetired) return;
  for (const JobClass& of : kJobClasses) {
    const bool took_it = state.kinds.empty() || state.kinds.contains(of.kind);
    const auto takes_it = [&](const DeviceState& other) { return other.takes(of.kind); };
    if (of.cpu_limit.count() > 0 && took_it && std::ranges::none_of(devices_, takes_it)) {
      fall_back(of.kind);
    }
  }
}

// The CPU needs whole witnesses where the cards took outlines. So the keys are opened again, and
// the jobs that have started begin anew.
void Scheduler::fall_back(ProofKind kind) {
  devices_.back().kinds.insert(kind);
  for (const SectorSize size : kSectorSizes) {
    keys_.discard({kind, size});
    for (const Rank rank : std::set(queues_[{kind, size}].started)) {
      // Earlier trouble on the card must not have used up the time for this try.
      jobs_.at(rank.job).first_trouble.reset();
      job_met_trouble(rank.job,
                      Error(ErrorCode::kDevice, "its last card has left service: " + last_loss_));
    }
  }
}

const QueuedTask* Scheduler::task_on(size_t device, Lane lane) const {
  const std::optional<DeviceState::Running>& running = devices_.at(device).in(lane);
  return running && !running->is_given_up ? &running->task : nullptr;
}

const Job* Scheduler::find(JobId id) const {
  const auto found = jobs_.find(id);
  return found == jobs_.end() ? nullptr : &found->second;
}

Wait Scheduler::wait_of(JobId id) const {
  const Entry& job = jobs_.at(id);
  if (!keys_.is_usable(*job.circuit)) return Wait::kForKey;
  return has_a_place(job) ? Wait::kForMemory : Wait::kForDevice;
}

size_t Scheduler::devices_to_itself(JobId id) const {
  const Entry& job = jobs_.at(id);
  const auto found = counts_.unfinished.find(job.of.kind);
  if (job.of.lane == Lane::kUrgent || found == counts_.unfinished.end()) return 1;
  const size_t equals = found->second.waiting + found->second.started;
  return std::max<size_t>(1, keys_.ready_copies(*job.circuit) / equals);
}

std::optional<Error> Scheduler::lack_of_memory(JobId id, uint64_t witness_bytes) const {
  const Entry& job = jobs_.at(id);
  return lack_of_host_memory(job.of.kind, job.request_bytes + witness_bytes, limits_.host_bytes);
}

std::optional<Error> lack_of_host_memory(ProofKind kind, uint64_t bytes, uint64_t total) {
  const uint64_t limit = class_of(kind).host_limit(total);
  if (bytes <= limit) return std::nullopt;
  return Error(
      ErrorCode::kOutOfMemory,
      concat("this proof needs ", format_bytes(bytes),
             " of host memory, but memory.total_budget leaves its kind ", format_bytes(limit)));
}

JobCounts Scheduler::counts() const {
  JobCounts counts = counts_;
  for (const auto& [circuit, queue] : queues_) {
    if (queue.waiting.empty()) continue;
    counts.queued[circuit] = {queue.waiting.size(), wait_of(queue.waiting.begin()->job)};
  }
  return counts;
}

}  // namespace cuzk
