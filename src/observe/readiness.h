// Whether the daemon should be sent work. Its ports listen before the engine exists.
#pragma once

#include <atomic>

#include "engine/engine.h"

namespace cuzk {

// Any number of threads may use it, and no call waits.
class Readiness {
 public:
  enum class Phase : uint8_t { kStarting, kReady, kStopping };

  // The engine must outlast every call that uses this.
  void attach(Engine& engine);
  // Calls `use` at once if there is an engine, and otherwise on the thread that attaches it.
  void when_attached(std::function<void(Engine&)> use);
  // The phase never goes back to an earlier one.
  void enter(Phase phase);
  // Returns why the daemon should not be sent work, or nothing if it should.
  std::optional<std::string> why_unready() const;

 private:
  std::mutex mutex_;
  std::atomic<Engine*> engine_ = nullptr;
  std::atomic<Phase> phase_ = Phase::kStarting;
  std::vector<std::function<void(Engine&)>> when_attached_;
};

}  // namespace cuzk
