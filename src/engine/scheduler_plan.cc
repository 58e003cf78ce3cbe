// The Scheduler's decisions. Each looks only at the heads of the queues, of which there is one for
// each circuit, so none depends on how many jobs wait.
#include <tuple>
#include <utility>

#include "engine/scheduler.h"

namespace cuzk {
namespace {

// A task is interrupted only once, or a steady stream of PoSts could keep it from ever ending.
bool must_make_way(const std::optional<DeviceState::Running>& running, const QueuedTask& waiting) {
  return running && !running->is_given_up && !class_of(running->circuit.kind).has_deadline &&
         !running->task.was_interrupted && waiting < running->task;
}

}  // namespace

std::vector<Action> Scheduler::take_actions() {
  plan_reads();
  // Starting or failing a job changes the demand for its key, and so may change the keys' plan.
  for (bool has_changed = true; has_changed;) {
    plan_keys();
    has_changed = false;
    for (size_t line = 0; line < kJobLines; ++line) {
      while (start_a_job(static_cast<JobLine>(kJobLines - 1 - line))) has_changed = true;
    }
  }
  plan_devices();
  plan_tasks();
  if (plan_interruptions()) plan_tasks();
  return std::exchange(actions_, {});
}

// Each line reads one request at a time. That bounds the memory of parsing, gets the first job of a
// crowd to a device soonest, and keeps equal jobs in order.
void Scheduler::plan_reads() {
  for (LineState& line : lines_) {
    if (line.is_reading || line.arriving.empty()) continue;
    line.is_reading = true;
    const JobId id = line.arriving.begin()->job;
    move(jobs_.at(id), JobState::kReading);
    actions_.emplace_back(action::ReadJob{id});
  }
}

void Scheduler::plan_keys() {
  for (;;) {
    for (auto& [circuit, queue] : queues_) {
      plan_large_tasks(circuit, queue);
      if (falls_back(circuit.kind)) refuse_late_jobs(circuit, queue);
      if (queue.started.empty()) continue;
      const std::optional<Error> error = keys_.why_stranded(circuit, last_loss_);
      if (!error) continue;
      for (const Rank rank : std::set(queue.started)) {
        if (jobs_.at(rank.job).state() != JobState::kProving) continue;
        give_up(rank.job, *error, /*may_pass=*/error->code() == ErrorCode::kIo);
      }
    }
    const std::vector<action::KeyFailed> failures = keys_.plan(last_loss_);
    if (failures.empty()) return;
    for (const action::KeyFailed& failure : failures) {
      actions_.emplace_back(failure);
      const std::set<Rank>& waiting = queues_[failure.circuit].waiting;
      // The CPU may lack memory only because a lost card's is still pinned, which a restart ends.
      const bool is_for_a_loss = failure.error.code() == ErrorCode::kOutOfMemory &&
                                 !failure.may_pass && falls_back(failure.circuit.kind);
      const Error error = is_for_a_loss ? refusal_on_the_cpu(failure.error.what()) : failure.error;
      while (!failure.has_fallback && !waiting.empty()) {
        give_up(waiting.begin()->job, error, failure.may_pass);
      }
    }
  }
}

Error Scheduler::refusal_on_the_cpu(const std::string& why) const {
  return {ErrorCode::kDevice, concat("the last device has left service: ", last_loss_, "; ", why)};
}

// The CPU proves a circuit's jobs one after another. Those that would end too late are refused as
// soon as it starts to load the key, so that their callers can go elsewhere.
void Scheduler::refuse_late_jobs(CircuitId circuit, const Queue& queue) {
  const auto seconds = [](Milliseconds time) {
    return std::chrono::ceil<std::chrono::seconds>(time).count();
  };
  const Milliseconds usual = class_of(circuit.kind).cpu_limit;
  const Milliseconds limit = std::min(usual, time_to_end_);
  while (!queue.waiting.empty()) {
    const Milliseconds time =
        keys_.cpu_time(circuit) * (queue.started.size() + queue.waiting.size());
    if (time <= limit) return;
    const bool is_for_the_stop = time <= usual;
    const Error error = refusal_on_the_cpu(
        concat("the CPU would need about ", seconds(time), " s for this proof and those ahead of ",
               "it, and ", is_for_the_stop ? "the daemon stops within " : "may take only ",
               seconds(is_for_the_stop ? limit : usual), " s"));
    finish(queue.waiting.rbegin()->job,
           is_for_the_stop ? Error(ErrorCode::kStopping, error.what()) : error);
  }
}

// A task that no device is left to try is trouble for its job. For the other such tasks, it tells
// the KeyStore which copies of the key are of no use.
void Scheduler::plan_large_tasks(CircuitId circuit, Queue& queue) {
  std::set<size_t> outgrown;
  for (const auto& [rank, error] : std::map(queue.too_large)) {
    std::set<size_t> of_this_job;
    bool is_stranded = false;
    const auto end = queue.tasks.upper_bound({rank, UINT32_MAX});
    for (auto task = queue.tasks.lower_bound({rank, 0}); task != end; ++task) {
      if (task->too_large_for.empty()) continue;
      of_this_job.insert(task->too_large_for.begin(), task->too_large_for.end());
      bool has_a_device = false;
      for (size_t device = 0; device < devices_.size(); ++device) {
        has_a_device |=
            !task->too_large_for.contains(device) && keys_.could_ever_run_on(device, circuit);
      }
      is_stranded |= !has_a_device;
    }
    is_stranded ? job_met_trouble(rank.job, error) : outgrown.merge(of_this_job);
  }
  keys_.set_outgrown(circuit, outgrown);
}

void Scheduler::plan_devices() {
  for (size_t device = 0; device < devices_.size(); ++device) {
    DeviceState& state = devices_[device];
    if (state.is_fallback && state.kinds.empty()) continue;
    if (state.phase == DeviceState::Phase::kUnstarted && state.next_start <= ticks_) {
      state.phase = DeviceState::Phase::kStarting;
      actions_.emplace_back(action::StartDevice{device});
    }
    if (state.is_in_service() && state.tuning == DeviceState::Tuning::kNotYet && !state.is_busy() &&
        (tune_from_ ? *tune_from_ <= ticks_ : keys_.waits_for_tuning())) {
      state.tuning = DeviceState::Tuning::kRunning;
      actions_.emplace_back(action::TuneDevice{device});
    }
  }
}

// Witnesses are large, so a circuit starts only one job more than it has devices: enough for the
// next job to be ready when a device is free. Jobs of lower priority do not count.
bool Scheduler::has_a_place(const Entry& job) const {
  if (job.of.lane == Lane::kUrgent) return true;
  const std::set<Rank>& started = queues_.at(*job.circuit).started;
  const auto end = started.upper_bound({job.rank.priority, UINT64_MAX});
  return static_cast<size_t>(std::distance(started.begin(), end)) <=
         keys_.ready_copies(*job.circuit);
}

// Of the jobs that have their key and pass `has_a_place`, the one with the best rank goes next. If
// it lacks host memory, no other job of its line may pass it.
bool Scheduler::start_a_job(JobLine line) {
  Entry* best = nullptr;
  for (const auto& [circuit, queue] : queues_) {
    if (queue.waiting.empty() || class_of(circuit.kind).line != line) continue;
    Entry& head = jobs_.at(queue.waiting.begin()->job);
    if (best != nullptr && best->rank < head.rank) continue;
    if (keys_.is_usable(circuit) && has_a_place(head)) best = &head;
  }
  if (best == nullptr) return false;
  Entry& job = *best;
  const uint64_t bytes = job.own_witness_bytes.value_or(keys_.witness_bytes(*job.circuit));
  if (const std::optional<Error> lack = lack_of_memory(job.rank.job, bytes)) {
    finish(job.rank.job, lack);
    return true;
  }
  const bool fits =
      request_bytes_ + witness_bytes_ + bytes <= job.of.host_limit(limits_.host_bytes);
  if (!fits && line_of(job.of).started > 0) return false;
  job.lease = keys_.lease(*job.circuit);
  witness_bytes_ += job.held_bytes = bytes;
  ++line_of(job.of).started;
  queues_.at(*job.circuit).started.insert(job.rank);
  move(job, JobState::kProving);
  actions_.emplace_back(action::StartJob{job.rank.job});
  return true;
}

bool Scheduler::could_run_elsewhere(size_t device, CircuitId circuit,
                                    const QueuedTask& task) const {
  for (size_t other = 0; other < devices_.size(); ++other) {
    if (other == device || task.too_large_for.contains(other)) continue;
    if (keys_.can_run_on(other, circuit)) return true;
  }
  return false;
}

// The device must be able to use the circuit's key.
bool Scheduler::may_run_on(size_t device, CircuitId circuit, const QueuedTask& task) const {
  if (task.too_large_for.contains(device)) return false;
  return task.avoid != device || !could_run_elsewhere(device, circuit, task);
}

// Every idle device gets a task before any device gets a second one.
void Scheduler::plan_tasks() {
  for (size_t device = 0; device < devices_.size(); ++device) {
    start_a_task(device, /*is_urgent=*/true);
    if (!devices_[device].is_busy()) start_a_task(device, /*is_urgent=*/false);
  }
  // A task that starts on one device may uncover a task that another device can start.
  for (bool has_started = true; has_started;) {
    has_started = false;
    for (size_t device = 0; device < devices_.size(); ++device) {
      has_started |= start_a_task(device, /*is_urgent=*/false);
    }
  }
}

// Returns the best task that waits for the device's urgent lane, or for its other two. While the
// side lane has sums, the same circuit's later sums wait for it and its quotients pass them.
std::optional<DeviceState::Running> Scheduler::next_task(size_t device, bool is_urgent) const {
  const DeviceState& state = devices_[device];
  const std::optional<DeviceState::Running>& side = state.in(Lane::kSide);
  std::optional<DeviceState::Running> best;
  for (const auto& item : queues_) {
    const CircuitId circuit = item.first;
    const std::set<QueuedTask>& tasks = item.second.tasks;
    if (tasks.empty() || state.is_urgent(circuit.kind) != is_urgent) continue;
    if (!keys_.can_run_on(device, circuit)) continue;
    const bool passes_sums = side && side->circuit == circuit;
    const auto first = std::ranges::find_if(tasks, [&](const QueuedTask& task) {
      return !(passes_sums && task.kind == TaskKind::kSums) && may_run_on(device, circuit, task);
    });
    if (first != tasks.end() && (!best || *first < best->task)) best = {*first, circuit};
  }
  return best;
}

// If the next task is of another circuit than a running one, it waits until both lanes are free.
// Nothing passes it meanwhile.
bool Scheduler::start_a_task(size_t device, bool is_urgent) {
  DeviceState& state = devices_[device];
  if (!state.is_in_service()) return false;
  if (!is_urgent && state.tuning == DeviceState::Tuning::kRunning) return false;
  const std::optional<DeviceState::Running> next = next_task(device, is_urgent);
  if (!next) return false;
  const Lane lane = state.lane_for(next->circuit, next->task.kind);
  const auto has_another_circuit = [&](Lane shared) {
    return state.in(shared) && state.in(shared)->circuit != next->circuit;
  };
  if (state.in(lane) || (!is_urgent && std::ranges::any_of(kSharedLanes, has_another_circuit))) {
    return false;
  }
  queues_.at(next->circuit).tasks.erase(next->task);
  state.in(lane) = next;
  actions_.emplace_back(action::RunTask{device, lane, next->task.rank.job, next->task.number});
  return true;
}

// A sealing job's task can last for seconds. So each task with a deadline that is left waiting has
// one device stop its sealing tasks.
bool Scheduler::plan_interruptions() {
  bool has_interrupted = false;
  std::set<size_t> taken;
  for (const auto& [circuit, queue] : queues_) {
    if (!class_of(circuit.kind).has_deadline) continue;
    for (const QueuedTask& waiting : queue.tasks) {
      const std::optional<size_t> device = device_to_make_way(circuit, waiting, taken);
      if (!device) break;
      taken.insert(*device);
      for (const Lane lane : kSharedLanes) {
        std::optional<DeviceState::Running>& running = devices_[*device].in(lane);
        if (!must_make_way(running, waiting)) continue;
        has_interrupted = running->task.was_interrupted = true;
        requeue(*running);
        actions_.emplace_back(action::InterruptTask{running->task.rank.job, running->task.number});
      }
    }
  }
  return has_interrupted;
}

// The best device is one whose tasks are all on their way out already. Next comes one that can stop
// all its tasks, and last one that can stop only one of two. Among equals, the worse task stops.
std::optional<size_t> Scheduler::device_to_make_way(CircuitId circuit, const QueuedTask& waiting,
                                                    const std::set<size_t>& taken) const {
  std::optional<std::tuple<bool, QueuedTask, size_t>> best;
  for (size_t device = 0; device < devices_.size(); ++device) {
    const DeviceState& state = devices_[device];
    if (!state.is_busy() || state.is_urgent(circuit.kind) || taken.contains(device)) continue;
    if (!keys_.can_run_on(device, circuit) || !may_run_on(device, circuit, waiting)) continue;
    const QueuedTask* stops = nullptr;
    bool becomes_free = true;
    for (const Lane lane : kSharedLanes) {
      if (must_make_way(state.in(lane), waiting)) {
        stops = &state.in(lane)->task;
      } else if (task_on(device, lane) != nullptr) {
        becomes_free = false;
      }
    }
    if (stops == nullptr && becomes_free) return device;
    if (stops == nullptr) continue;
    const std::tuple candidate(becomes_free, *stops, device);
    if (!best || *best < candidate) best = candidate;
  }
  return best ? std::optional(std::get<size_t>(*best)) : std::nullopt;
}

}  // namespace cuzk
