#include "observe/activity.h"

#include "base/log.h"
#include "observe/history/history.h"

namespace cuzk {
namespace {

using State = ActivityView::State;

constexpr Milliseconds kJobAge = std::chrono::seconds(30);
constexpr Milliseconds kTaskAge = std::chrono::minutes(2);
constexpr size_t kMostFinishedJobs = 200;
constexpr size_t kMostTasks = 2000;
constexpr size_t kMostFailures = 20;
constexpr size_t kLatestProofs = 30;
constexpr size_t kMostProofs = 130;
constexpr size_t kLongestName = 256;
constexpr size_t kLongestMessage = 1000;

}  // namespace

void ActivityView::Proofs::add(Proof proof) {
  proof.index = count++;
  kept.push_back(std::move(proof));
  if (kept.size() > kMostProofs) stride *= 2;
  std::erase_if(kept, [this](const Proof& one) {
    return one.index + kLatestProofs < count && one.index % stride != 0;
  });
}

void Activity::record_lost_call(ActivityView::LostCall call) {
  call.name = printable(call.name.substr(0, kLongestName));
  call.message = printable(call.message.substr(0, kLongestMessage));
  const std::lock_guard lock(mutex_);
  ++(call.is_abandoned ? view_.abandoned_calls : view_.refused_calls);
  call.number = view_.abandoned_calls + view_.refused_calls;
  call.at = clock_.elapsed();
  view_.lost_calls.push_front(std::move(call));
  if (view_.lost_calls.size() > kMostFailures) view_.lost_calls.pop_back();
}

void Activity::record(const Event& event) {
  const std::lock_guard lock(mutex_);
  advance();
  std::visit([this](const auto& alternative) { note(alternative); }, event);
}

void Activity::recall(const std::vector<JobRecord>& proofs) {
  const double started = unix_time() - clock_.elapsed().count() / 1000;
  std::map<CircuitId, ActivityView::Proofs> all;
  for (const JobRecord& proof : proofs) {
    const auto time = [&](const char* name) {
      return Milliseconds(proof.times_ms.contains(name) ? proof.times_ms.at(name) : 0);
    };
    const std::string name =
        proof.request_id.empty() ? std::to_string(proof.number) : printable(proof.request_id);
    const Milliseconds at(1000 * std::min(proof.ended - started, 0.0));
    all[proof.circuit.value()].add(
        {proof.number, name, at, time("total"), std::max(time("total") - time("work"), {})});
  }
  const std::lock_guard lock(mutex_);
  for (const auto& [circuit, own] : view_.proofs) {
    for (const ActivityView::Proof& proof : own.kept) all[circuit].add(proof);
  }
  view_.proofs = std::move(all);
}

ActivityView Activity::view() {
  const std::lock_guard lock(mutex_);
  advance();
  return view_;
}

void Activity::advance() {
  const Milliseconds now = view_.now = clock_.elapsed();
  while (!finished_.empty() &&
         (finished_.size() > kMostFinishedJobs ||
          now - view_.jobs.at(finished_.front()).end.value_or(now) > kJobAge)) {
    view_.jobs.erase(finished_.front());
    finished_.pop_front();
  }
  std::deque<ActivityView::TaskSpan>& tasks = view_.tasks;
  while (!tasks.empty() &&
         (tasks.size() > kMostTasks || now - tasks.front().end.value_or(now) > kTaskAge)) {
    tasks.pop_front();
  }
}

// Returns null if the job has ended. A step that was given up may still report after that.
ActivityView::Job* Activity::unfinished(JobId id) {
  const auto found = view_.jobs.find(id);
  return found == view_.jobs.end() || found->second.end ? nullptr : &found->second;
}

void Activity::note(const JobAccepted& event) {
  const std::string_view name = event.origin.name;
  view_.jobs[event.id] = {
      .name = name.empty() ? std::to_string(event.id) : printable(name.substr(0, kLongestName)),
      .kind = event.kind,
      .start = view_.now};
}

void Activity::note(const JobRead& event) {
  ActivityView::Job& job = view_.jobs.at(event.id);
  job.circuit = event.circuit;
  job.partitions.resize(shape_of(event.circuit).partitions);
}

void Activity::note(const StageStarted& event) {
  ActivityView::Job* job = unfinished(event.id);
  if (job == nullptr) return;
  if (event.partition) {
    job->outcome = "running";
    job->partitions.at(*event.partition).state =
        event.device ? State::kOnDevice : State::kSynthesizing;
  }
  if (event.device) {
    view_.tasks.push_back(
        {event.id, job->name, job->kind, *event.device, event.partition, view_.now});
  }
}

void Activity::note(const StageFinished& event) {
  ActivityView::Job* job = unfinished(event.id);
  if (job == nullptr) return;
  if (event.partition) {
    ActivityView::Partition& partition = job->partitions.at(*event.partition);
    partition.state = event.device ? State::kDone : State::kSynthesized;
    (event.device ? partition.device_time : partition.witness_time) = event.time;
  }
  end_task(event);
}

void Activity::note(const TaskReturned& event) {
  ActivityView::Job* job = unfinished(event.id);
  if (job == nullptr) return;
  if (event.partition) job->partitions.at(*event.partition).state = State::kSynthesized;
  end_task(event);
}

void Activity::end_task(const StageOfJob& stage) {
  for (auto task = view_.tasks.rbegin(); stage.device && task != view_.tasks.rend(); ++task) {
    if (task->job != stage.id || task->device != stage.device) continue;
    task->end = view_.now;
    return;
  }
}

void Activity::note(const JobFinished& event) {
  const JobResult& result = event.result;
  ActivityView::Job& job = view_.jobs.at(result.id);
  job.end = view_.now;
  finished_.push_back(result.id);
  for (ActivityView::TaskSpan& task : view_.tasks) {
    if (task.job == result.id && !task.end) task.end = view_.now;
  }
  for (auto& partition : job.partitions)
    partition.state = result.error ? State::kFailed : State::kDone;
  if (!result.error) {
    job.outcome = "completed";
    const Milliseconds waited = result.times.total - work_time(result.spans);
    if (result.circuit) {
      view_.proofs[*result.circuit].add(
          {result.id, job.name, view_.now, result.times.total, waited});
    }
  } else if (result.is_cancelled()) {
    job.outcome = "cancelled";
  } else {
    job.outcome = "failed";
    add_failure(job.name, job.kind, result.error->what());
  }
}

void Activity::note(const PreloadFailed& event) {
  add_failure("preload " + name_of(event.circuit), event.circuit.kind, event.why);
}

void Activity::add_failure(const std::string& name, ProofKind kind, std::string_view message) {
  const uint64_t number = view_.failures.empty() ? 1 : view_.failures.front().number + 1;
  view_.failures.push_front(
      {name, kind, printable(message.substr(0, kLongestMessage)), view_.now, number});
  if (view_.failures.size() > kMostFailures) view_.failures.pop_back();
}

void Activity::note(const DeviceLost& event) {
  for (ActivityView::TaskSpan& task : view_.tasks) {
    if (task.device == event.device && !task.end) task.end = view_.now;
  }
}

}  // namespace cuzk
