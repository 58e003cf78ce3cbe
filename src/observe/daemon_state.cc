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
  activity.record(event);
  std::optional<JobRecord> ended = records.follow(event);
  return ended ? history.add(std::move(*ended), std::get<JobFinished>(event).request) : "";
}

std::string DaemonState::metrics_text() {
  // Taking the status first lets the events of answered jobs reach all the other sources.
  const std::string text = metrics.text(status());
  return text + metrics_of(activity.view()) + metrics_of(history.status()) +
         metrics_of(cards.readings());
}

void DaemonState::record_miners(std::vector<MinerStatus> miners) {
  metrics.record_miners(miners);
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

Facts DaemonState::settings() {
  const std::lock_guard lock(mutex_);
  return settings_;
}

std::vector<MinerStatus> DaemonState::miners() {
  const std::lock_guard lock(mutex_);
  return miners_;
}

// The metrics, the activity and the history come from events. Whoever has had an answer should find
// its job in them, but must not wait long for a subscriber that has stopped.
void DaemonState::await_events() {
  if (engine_ != nullptr) engine_.load()->flush_events(patience_for_events);
}

EngineStatus DaemonState::status() {
  await_events();
  return engine_ == nullptr ? EngineStatus() : engine_.load()->status();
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
