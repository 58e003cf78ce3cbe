// What the gRPC port and the status port serve. Both listen before the engine exists.
#pragma once

#include "engine/engine.h"
#include "observe/history/record_maker.h"
#include "observe/metrics.h"

namespace cuzk {

// Any number of threads may use it.
class DaemonState {
 public:
  enum class Phase : uint8_t { kStarting, kReady, kStopping };

  // The engine must outlast every call that uses this state.
  void attach(Engine& engine);
  // The phase never goes back to an earlier one.
  void enter(Phase phase);
  // If the event is a failed job's end, returns the file in which its request will be kept, if any.
  std::string record(const Event& event);
  void record_miners(std::vector<MinerStatus> miners);
  void record_settings(Facts settings);
  void record_reload(std::vector<std::string> awaiting_restart);
  void record_failed_reload(std::string why);

  // Calls `use` at once if there is an engine, and otherwise on the thread that attaches it.
  void when_attached(std::function<void(Engine&)> use);
  // Its `engine` is empty until there is one.
  Snapshot snapshot();
  // Returns why the daemon should not be sent work, or nothing if it should.
  std::optional<std::string> why_unready();

  std::string metrics_text();
  // Gives the history once the jobs that have been answered have reached it.
  History& history_so_far();

  // These three are set before anything is served.
  Facts build;
  size_t threads = 0;
  // A reader waits at most this long for the events of answered jobs.
  Milliseconds patience_for_events{100};

  Metrics metrics;
  Activity activity{[this](JobRecord call) { history.add(std::move(call), nullptr); }};
  CardWatch cards;
  RecordMaker records{cards};
  History history{[this](const std::vector<JobRecord>& earlier) { activity.recall(earlier); }};

 private:
  void await_events();

  std::mutex mutex_;
  std::atomic<Engine*> engine_ = nullptr;
  std::atomic<Phase> phase_ = Phase::kStarting;
  std::vector<std::function<void(Engine&)>> when_attached_;
  std::vector<MinerStatus> miners_;
  Facts settings_;
  ReloadStatus reload_;
};

}  // namespace cuzk
