// Is told what happens in the daemon, and gives the three reports that its ports serve: a Snapshot,
// the metrics and the history.
#pragma once

#include "observe/history/record_maker.h"
#include "observe/metrics.h"
#include "observe/readiness.h"

namespace cuzk {

// Any number of threads may use it.
class Observer {
 public:
  // Make it before `readiness` has an engine. A report waits for the events of answered jobs, but
  // for no longer than `patience`.
  explicit Observer(Readiness& readiness, Milliseconds patience = Milliseconds(100));

  // Call these before the first event. `lasting` holds the conditions that every job will have.
  void record_start(Facts build, size_t threads, Conditions lasting);
  void keep_history_in(const std::filesystem::path& folder, History::RequestWriter write_request);
  void keep_no_history(const std::string& why) { history_.keep_nothing(why); }
  void watch_cards(std::vector<std::string> uuids) { cards_.start(std::move(uuids)); }

  // If the event is a failed job's end, returns the file in which its request will be kept, if any.
  std::string record(const Event& event);
  // The frontends report their lost calls to this.
  Activity& activity() { return activity_; }
  void record_miners(std::vector<MinerStatus> miners);
  void record_settings(Facts settings);
  void record_reload(std::vector<std::string> awaiting_restart);
  void record_failed_reload(std::string why);
  // Waits until the answered jobs have reached the history's disk, but for no longer than
  // `timeout`.
  void flush_history(Milliseconds timeout);

  // Its `engine` is empty until there is one.
  Snapshot snapshot();
  std::string metrics_text() { return metrics_.text(snapshot()); }
  // Answers as History::read does.
  void read_history(std::string_view query, const Reply<std::string>& reply);

 private:
  void await_events();

  const Readiness& readiness_;
  const Milliseconds patience_;
  std::atomic<Engine*> engine_ = nullptr;
  std::mutex mutex_;
  Snapshot told_;  // It has the values that the `record_` functions were given. `mutex_` guards it.
  Metrics metrics_;
  Activity activity_{[this](JobRecord call) { history_.add(std::move(call), nullptr); }};
  CardWatch cards_;
  RecordMaker records_{cards_};
  History history_{[this](const std::vector<JobRecord>& earlier) { activity_.recall(earlier); }};
};

}  // namespace cuzk
