// All that the daemon reports of itself, at one moment. The status, the metrics and the list of
// problems are functions of this value, so they cannot disagree.
#pragma once

#include "observe/activity.h"
#include "observe/card_watch.h"
#include "observe/history/history.h"
#include "observe/miner_status.h"

namespace cuzk {

// Each fact is a name and a value.
using Facts = std::vector<std::pair<std::string, std::string>>;

// What has come of reloading the settings.
struct ReloadStatus {
  std::optional<std::string> failure;         // It says why the latest reload changed nothing.
  std::vector<std::string> awaiting_restart;  // Each names a change that the daemon could not make.
};

// Something that an operator should look into.
struct Problem {
  std::string message;
  std::string link;  // This is where the page says more, relative to the page. It may be empty.
};

struct Snapshot {
  // Counts the unfinished jobs of which no step is running.
  uint64_t waiting_jobs() const;
  // Returns "reader", "key", "memory", "threads" or "device", or an empty text if the job does not
  // wait.
  const char* wait_of(const ActivityView::Job& job) const;
  // Whether the key is loaded or has made a proof in the last week, and its files are not there.
  bool key_is_gone(CircuitId id) const;
  // These have a key's file, are required, or have lost their key. Most sector sizes are never
  // used.
  std::vector<CircuitId> circuits_of_interest() const;
  std::vector<Problem> problems() const;

  EngineStatus engine;
  std::optional<std::string> why_unready;
  ActivityView activity;
  HistoryStatus history;
  std::map<size_t, CardReading> cards;
  std::vector<MinerStatus> miners;
  ReloadStatus reload;
  Facts build;
  Facts settings;
  size_t threads = 0;
};

}  // namespace cuzk
