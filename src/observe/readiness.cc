#include "observe/readiness.h"

namespace cuzk {

void Readiness::attach(Engine& engine) {
  std::unique_lock lock(mutex_);
  engine_ = &engine;
  const auto users = std::move(when_attached_);
  lock.unlock();
  for (const auto& use : users) use(engine);
}

void Readiness::when_attached(std::function<void(Engine&)> use) {
  std::unique_lock lock(mutex_);
  if (engine_ == nullptr) return when_attached_.push_back(std::move(use));
  lock.unlock();
  use(*engine_);
}

void Readiness::enter(Phase phase) {
  const std::lock_guard lock(mutex_);
  phase_ = std::max(phase_.load(), phase);
}

std::optional<std::string> Readiness::why_unready() const {
  if (phase_ == Phase::kStopping) return "stopping";
  if (phase_ == Phase::kStarting || engine_ == nullptr) return "starting";
  return engine_.load()->health().why_unready();
}

}  // namespace cuzk
