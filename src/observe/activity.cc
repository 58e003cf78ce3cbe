#include "observe/activity.h"

#include "base/readable.h"
#include "filecoin/faulty_sectors.h"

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

JobSummary summary_of(const JobRecord& record) {
  const bool goes_by_number = record.request_id.empty() && record.number != 0;
  return {.id = record.id,
          .number = record.number,
          .name = goes_by_number ? std::to_string(record.number) : readable(record.request_id),
          .method = readable(record.method),
          .kind = record.kind,
          .outcome = record.outcome,
          .message = readable(record.error),
          .is_repeat = record.is_repeat,
          .miner = record.miner,
          .sector = record.sector,
          .faulty_count = record.faults.size()};
}

// Adds an ended job or a call to the list that its outcome belongs in, if there is one.
void add_ended(ActivityView& view, const JobRecord& record, Milliseconds at) {
  JobSummary summary = summary_of(record);
  if (record.outcome == outcomes::kCompleted && record.circuit) {
    const auto time = [&](const char* name) {
      return Milliseconds(record.times_ms.contains(name) ? record.times_ms.at(name) : 0);
    };
    const Milliseconds waited = std::max(time("total") - time("work"), {});
    view.proofs[*record.circuit].add(
        {record.id, record.number, summary.name, at, time("total"), waited});
  } else if (record.is_failure() || !record.method.empty()) {
    std::deque<ActivityView::Loss>& list = record.is_failure() ? view.failures : view.lost_calls;
    list.push_front({std::move(summary), at});
    if (list.size() > kMostFailures) list.pop_back();
  }
}

JobRecord record_of_call(ActivityView::LostCall call) {
  const char* outcome = !call.skipped.empty() ? outcomes::kSkipped
                        : call.is_abandoned   ? outcomes::kAbandoned
                                              : outcomes::kRefused;
  if (!call.skipped.empty() && call.message.empty())
    call.message = FaultySectors(call.skipped).what();
  return tidied({.id = next_record_id(),
                 .ended = unix_time(),
                 .method = std::move(call.method),
                 .request_id = std::move(call.name),
                 .is_repeat = call.is_repeat,
                 .miner = call.miner,
                 .sectors = std::move(call.sectors),
                 .faults = std::move(call.skipped),
                 .kind = call.kind,
                 .outcome = outcome,
                 .error = std::move(call.message)});
}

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
  JobRecord record = record_of_call(std::move(call));
  {
    const std::lock_guard lock(mutex_);
    if (record.outcome == outcomes::kRefused) ++view_.refused_calls;
    if (record.outcome == outcomes::kAbandoned) ++view_.abandoned_calls;
    const bool is_post = record.kind && class_of(*record.kind).has_deadline && !record.is_repeat;
    if (is_post && record.outcome != outcomes::kSkipped) ++view_.lost_post_calls;
    add_ended(view_, record, clock_.elapsed());
  }
  keep_(std::move(record));
}

void Activity::record(const Event& event, const std::optional<JobRecord>& record) {
  const std::lock_guard lock(mutex_);
  advance();
  if (const auto* finished = std::get_if<JobFinished>(&event))
    return finish(finished->result, record.value());
  if (record) view_.jobs[record->number] = {.summary = summary_of(*record), .start = view_.now};
  std::visit([this](const auto& alternative) { note(alternative); }, event);
}

void Activity::recall(const std::vector<JobRecord>& records) {
  const double started = unix_time() - clock_.elapsed().count() / 1000;
  ActivityView earlier;
  for (const JobRecord& record : records) {
    add_ended(earlier, record,
              Milliseconds(1000 * std::clamp(record.ended - started, -started, 0.0)));
  }
  const std::lock_guard lock(mutex_);
  for (const auto& [circuit, own] : view_.proofs) {
    for (const ActivityView::Proof& proof : own.kept) earlier.proofs[circuit].add(proof);
  }
  view_.proofs = std::move(earlier.proofs);
  for (const auto list : {&ActivityView::failures, &ActivityView::lost_calls}) {
    for (const ActivityView::Loss& loss : earlier.*list) {
      if ((view_.*list).size() < kMostFailures) (view_.*list).push_back(loss);
    }
  }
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

void Activity::note(const JobRead& event) {
  ActivityView::Job& job = view_.jobs.at(event.id);
  job.circuit = event.circuit;
  job.partitions.resize(shape_of(event.circuit).partitions);
}

void Activity::note(const StageStarted& event) {
  ActivityView::Job* job = unfinished(event.id);
  if (job == nullptr || event.stage == JobStage::kKey) return;
  job->steps.emplace(event.stage, event.partition, event.device);
  if (event.partition) {
    job->partitions.at(*event.partition).state =
        event.device ? State::kOnDevice : State::kSynthesizing;
  }
  if (event.device) {
    view_.tasks.push_back({event.id, job->summary.name, job->summary.kind.value(), *event.device,
                           event.partition, view_.now});
  }
}

void Activity::note(const StageFinished& event) {
  ActivityView::Job* job = unfinished(event.id);
  if (job == nullptr) return;
  if (event.stage == JobStage::kKey) job->has_started = true;
  if (event.partition) {
    ActivityView::Partition& partition = job->partitions.at(*event.partition);
    partition.state = event.device ? State::kDone : State::kSynthesized;
    (event.device ? partition.device_time : partition.witness_time) = event.time;
  }
  end_step(*job, event);
}

void Activity::note(const TaskReturned& event) {
  ActivityView::Job* job = unfinished(event.id);
  if (job == nullptr) return;
  if (event.partition) job->partitions.at(*event.partition).state = State::kSynthesized;
  end_step(*job, event);
}

void Activity::end_step(ActivityView::Job& job, const StageOfJob& stage) {
  job.steps.erase({stage.stage, stage.partition, stage.device});
  for (auto task = view_.tasks.rbegin(); stage.device && task != view_.tasks.rend(); ++task) {
    if (task->job != stage.id || task->device != stage.device || task->partition != stage.partition)
      continue;
    task->end = task->end.value_or(view_.now);
    return;
  }
}

void Activity::finish(const JobResult& result, const JobRecord& record) {
  ActivityView::Job& job = view_.jobs.at(result.id);
  job.summary = summary_of(record);
  job.end = view_.now;
  finished_.push_back(result.id);
  for (ActivityView::TaskSpan& task : view_.tasks) {
    if (task.job == result.id && !task.end) task.end = view_.now;
  }
  for (auto& partition : job.partitions)
    partition.state = result.error ? State::kFailed : State::kDone;
  add_ended(view_, record, view_.now);
}

void Activity::note(const PreloadFailed& event) {
  add_ended(view_,
            tidied({.request_id = "preload " + name_of(event.circuit),
                    .kind = event.circuit.kind,
                    .outcome = outcomes::kFailed,
                    .error = event.why}),
            view_.now);
}

void Activity::note(const DeviceLost& event) {
  view_.lost_devices[event.device] = event.why;
  for (ActivityView::TaskSpan& task : view_.tasks) {
    if (task.device == event.device && !task.end) task.end = view_.now;
  }
  for (auto& [id, job] : view_.jobs) {
    std::erase_if(job.steps, [&](const auto& step) { return std::get<2>(step) == event.device; });
  }
}

}  // namespace cuzk
