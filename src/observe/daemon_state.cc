#include "observe/daemon_state.h"

namespace cuzk {

void DaemonState::attach(Engine& engine) {
  std::unique_lock lock(mutex_);
  engine_ = &engine;
  attached_.notify_all();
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

void DaemonState::record(const Event& event) {
  metrics.record(event);
  activity.record(event);
}

Engine& DaemonState::engine(const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  if (!attached_.wait(lock, stop, [this] { return engine_ != nullptr; })) throw_if_stopped(stop);
  return *engine_;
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

Facts DaemonState::settings() {
  const std::lock_guard lock(mutex_);
  return settings_;
}

std::vector<MinerStatus> DaemonState::miners() {
  const std::lock_guard lock(mutex_);
  return miners_;
}

EngineStatus DaemonState::status() {
  return engine_ == nullptr ? EngineStatus{} : engine_.load()->status();
}

std::optional<std::string_view> DaemonState::why_unready() {
  if (phase_ == Phase::kStopping) return "stopping";
  if (phase_ == Phase::kStarting || engine_ == nullptr) return "starting";
  return engine_.load()->health().why_unready();
}

}  // namespace cuzk
