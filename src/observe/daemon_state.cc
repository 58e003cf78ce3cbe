#include "observe/daemon_state.h"

namespace cuzk {

void DaemonState::attach(Engine& engine) {
  std::unique_lock lock(mutex_);
  engine_ = &engine;
  const auto users = std::move(when_attached_);
  lock.unlock();
  for (const auto& use : users) use(engine);
}

void DaemonState::when_attached(std::function<void(Engine&)> use) {
  std::unique_lock lock(mutex_);
  if (engine_ == nullptr) return when_attached_.push_back(std::move(use));
  lock.unlock();
  use(*engine_);
}

void DaemonState::enter(Phase phase) {
  const std::lock_guard lock(mutex_);
  phase_ = std::max(phase_.load(), phase);
}

std::string DaemonState::record(const Event& event) {
  metrics.record(event);
  std::optional<JobRecord> record = records.follow(event);
  activity.record(event, record);
  if (!record) return "";
  const auto* finished = std::get_if<JobFinished>(&event);
  return history.add(std::move(*record), finished != nullptr ? finished->request : nullptr);
}

std::string DaemonState::metrics_text() { return metrics.text(snapshot()); }

void DaemonState::record_miners(std::vector<MinerStatus> miners) {
  const std::lock_guard lock(mutex_);
  miners_ = std::move(miners);
}

void DaemonState::record_settings(Facts settings) {
  const std::lock_guard lock(mutex_);
  settings_ = std::move(settings);
}

void DaemonState::record_reload(std::vector<std::string> awaiting_restart) {
  const std::lock_guard lock(mutex_);
  reload_ = {.awaiting_restart = std::move(awaiting_restart)};
}

void DaemonState::record_failed_reload(std::string why) {
  const std::lock_guard lock(mutex_);
  reload_.failure = std::move(why);
}

// The metrics, the activity and the history come from events. Whoever has had an answer should find
// its job in them, but must not wait long for a subscriber that has stopped.
void DaemonState::await_events() {
  if (engine_ != nullptr) engine_.load()->flush_events(patience_for_events);
}

Snapshot DaemonState::snapshot() {
  await_events();
  Snapshot now{.engine = engine_ == nullptr ? EngineStatus() : engine_.load()->status(),
               .why_unready = why_unready(),
               .activity = activity.view(),
               .history = history.status(),
               .cards = cards.readings(),
               .build = build,
               .threads = threads};
  const std::lock_guard lock(mutex_);
  now.miners = miners_;
  now.reload = reload_;
  now.settings = settings_;
  return now;
}

History& DaemonState::history_so_far() {
  await_events();
  return history;
}

std::optional<std::string> DaemonState::why_unready() {
  if (phase_ == Phase::kStopping) return "stopping";
  if (phase_ == Phase::kStarting || engine_ == nullptr) return "starting";
  return engine_.load()->health().why_unready();
}

}  // namespace cuzk
