#include "observe/snapshot.h"

namespace cuzk {
namespace {

// After this long, an operator is taken to have removed a key on purpose.
constexpr std::chrono::days kKeyMemory{7};
constexpr std::chrono::hours kFailureMemory{1};
constexpr size_t kLongestCause = 200;  // The link leads to the rest.

void add_key_problems(const Snapshot& now, std::vector<Problem>& problems) {
  for (const CircuitId id : now.circuits_of_interest()) {
    const CircuitHealth& key = now.engine.health.circuits.at(id);
    const auto add = [&](const auto&... parts) {
      problems.push_back({concat("The key of ", name_of(id), ' ', parts...), "#circuits"});
    };
    if (key.state == KeyState::kDamaged) {
      add("is damaged: ", key.reason);
    } else if (key.has_stalled) {
      add("is not whole: ", key.reason);
    } else if (now.key_is_gone(id)) {
      add("has been in use, but its files are gone",
          key.is_loaded ? ", so it cannot be loaded again" : "");
    } else if (key.is_required && !key.has_usable_key()) {
      add("is required, but is ", name_of(key.state));
    } else if (key.lack_of_memory) {
      add("is of no use, since ", *key.lack_of_memory);
    } else if (key.preload_failed) {
      add("cannot be preloaded");
    } else if (key.has_usable_key() && !key.has_device && class_of(id.kind).has_deadline) {
      add("has no device in service that can prove with it");
    }
  }
}

void add_miner_problems(const MinerStatus& miner, std::vector<Problem>& problems) {
  const auto add = [&](const auto&... parts) {
    problems.push_back({concat("The miner ", miner.address, ' ', parts...), "#miners"});
  };
  if (!miner.answers) return add("is not connected: ", miner.problem);
  for (const MinerStatus::Worker& worker : miner.workers) {
    if (!worker.has_joined) add("lacks its ", worker.role, " worker: ", worker.problem);
  }
}

void add_history_problems(const HistoryStatus& history, std::vector<Problem>& problems) {
  if (history.is_wanted && history.problem)
    problems.push_back({"No history is kept: " + *history.problem});
  if (history.damaged_file) {
    problems.push_back(
        {concat("The history was damaged, so earlier jobs are missing from it. Delete ",
                *history.damaged_file, " to clear this")});
  }
  for (const auto& [circuit, slowdown] : history.slowdowns) {
    problems.push_back(
        {concat("Proofs of ", name_of(circuit), " are ", slowdown.text()), "#times"});
  }
}

// Only the latest is named, since the page lists the others. A call that was refused or abandoned
// has cost its PoSt too.
void add_failed_post(const ActivityView& activity, bool has_history,
                     std::vector<Problem>& problems) {
  const JobSummary* latest = nullptr;
  Milliseconds since = activity.now - kFailureMemory;
  for (const auto* losses : {&activity.failures, &activity.lost_calls}) {
    for (const auto& [job, at] : *losses) {
      const bool is_post = job.kind && class_of(*job.kind).has_deadline;
      if (!is_post || job.id == 0 || job.is_repeat || at <= since) continue;
      latest = &job;
      since = at;
    }
  }
  if (latest == nullptr) return;
  const char* list = latest->method.empty() || latest->faulty_count > 0 ? "#failures" : "#lost";
  problems.push_back(
      {"A PoSt has failed in the last hour: " + latest->message.substr(0, kLongestCause),
       has_history ? concat("?id=", latest->id) : list});
}

}  // namespace

// The engine's own count is used, since the activity misses jobs during a flood.
uint64_t Snapshot::waiting_jobs() const {
  uint64_t jobs = 0;
  for (const auto& [kind, counts] : engine.jobs.unfinished) jobs += counts.waiting + counts.started;
  const uint64_t running = std::ranges::count_if(
      activity.jobs, [](const auto& item) { return item.second.is_running(); });
  return jobs - std::min(jobs, running);
}

const char* Snapshot::wait_of(const ActivityView::Job& job) const {
  if (job.end || job.is_running()) return "";
  if (!job.circuit) return "reader";
  const auto queue = engine.jobs.queued.find(*job.circuit);
  if (!job.has_started && queue != engine.jobs.queued.end())
    return name_of(queue->second.first_waits_for);
  return job.count(ActivityView::State::kSynthesized) > 0 ? "device" : "threads";
}

bool Snapshot::key_is_gone(CircuitId id) const {
  const CircuitHealth& key = engine.health.circuits.at(id);
  const auto proofs = activity.proofs.find(id);
  const bool was_used =
      proofs != activity.proofs.end() && activity.now - proofs->second.kept.back().at < kKeyMemory;
  return key.lacks_files && (key.is_loaded || was_used);
}

std::vector<CircuitId> Snapshot::circuits_of_interest() const {
  std::vector<CircuitId> ids;
  for (const auto& [id, health] : engine.health.circuits) {
    if (health.is_of_interest() || key_is_gone(id)) ids.push_back(id);
  }
  return ids;
}

std::vector<Problem> Snapshot::problems() const {
  std::vector<Problem> all;
  all.reserve(activity.lost_devices.size());
  for (const auto& [device, why] : activity.lost_devices) {
    all.push_back({concat("Device ", device, " has left service: ", why), "#devices"});
  }
  add_key_problems(*this, all);
  for (const MinerStatus& miner : miners) add_miner_problems(miner, all);
  add_failed_post(activity, !history.problem, all);
  add_history_problems(history, all);
  if (reload.failure) all.push_back({"The latest reload changed nothing: " + *reload.failure});
  for (const std::string& change : reload.awaiting_restart)
    all.push_back({"It takes a restart to change " + change});
  return all;
}

}  // namespace cuzk
