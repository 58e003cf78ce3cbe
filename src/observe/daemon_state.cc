#include "observe/daemon_state.h"

namespace cuzk {

void DaemonState::attach(Engine& engine) {
  const std::lock_guard lock(mutex_);
  engine_ = &engine;
  attached_.notify_all();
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

EngineStatus DaemonState::status() {
  return engine_ == nullptr ? EngineStatus{} : engine_.load()->status();
}

std::optional<std::string_view> DaemonState::why_unready() {
  if (phase_ == Phase::kStopping) return "stopping";
  if (phase_ == Phase::kStarting || engine_ == nullptr) return "starting";
  if (!engine_.load()->has_a_device()) return "no device is in service";
  // A daemon that fails its calls at once would draw all of a balancer's.
  if (!has_keys_) return "no key is in its folder";
  if (metrics.has_a_failed_preload()) return "a key cannot be preloaded";
  return std::nullopt;
}

}  // namespace cuzk
