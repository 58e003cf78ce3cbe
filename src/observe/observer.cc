#include "observe/observer.h"

namespace cuzk {

Observer::Observer(Readiness& readiness, Milliseconds patience)
    : readiness_(readiness), patience_(patience) {
  readiness.when_attached([this](Engine& engine) { engine_ = &engine; });
}

void Observer::record_start(Facts build, size_t threads, Conditions lasting) {
  const std::lock_guard lock(mutex_);
  told_.build = std::move(build);
  told_.threads = threads;
  records_.lasting = std::move(lasting);
}

void Observer::keep_history_in(const std::filesystem::path& folder,
                               History::RequestWriter write_request) {
  history_.keep_in(folder, write_request);
}

std::string Observer::record(const Event& event) {
  metrics_.record(event);
  std::optional<JobRecord> record = records_.follow(event);
  activity_.record(event, record);
  if (!record) return "";
  const auto* finished = std::get_if<JobFinished>(&event);
  return history_.add(std::move(*record), finished != nullptr ? finished->request : nullptr);
}

void Observer::record_miners(std::vector<MinerStatus> miners) {
  const std::lock_guard lock(mutex_);
  told_.miners = std::move(miners);
}

void Observer::record_settings(Facts settings) {
  const std::lock_guard lock(mutex_);
  told_.settings = std::move(settings);
}

void Observer::record_reload(std::vector<std::string> awaiting_restart) {
  const std::lock_guard lock(mutex_);
  told_.reload = {.awaiting_restart = std::move(awaiting_restart)};
}

void Observer::record_failed_reload(std::string why) {
  const std::lock_guard lock(mutex_);
  told_.reload.failure = std::move(why);
}

// The metrics, the activity and the history come from events. Whoever has had an answer should find
// its job in them, but must not wait long for a subscriber that has stopped.
void Observer::await_events() {
  if (engine_ != nullptr) engine_.load()->flush_events(patience_);
}

void Observer::flush_history(Milliseconds timeout) {
  await_events();
  history_.flush(timeout);
}

Snapshot Observer::snapshot() {
  await_events();
  std::unique_lock lock(mutex_);
  Snapshot now = told_;
  lock.unlock();
  if (engine_ != nullptr) now.engine = engine_.load()->status();
  now.why_unready = readiness_.why_unready();
  now.activity = activity_.view();
  now.history = history_.status();
  now.cards = cards_.readings();
  return now;
}

void Observer::read_history(std::string_view query, const Reply<std::string>& reply) {
  await_events();
  history_.read(query, reply);
}

}  // namespace cuzk
