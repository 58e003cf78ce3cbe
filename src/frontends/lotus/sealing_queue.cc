#include "frontends/lotus/sealing_queue.h"

#include <algorithm>
#include <utility>

#include "base/log.h"
#include "base/system_failure.h"
#include "engine/engine.h"
#include "sectors/verdict.h"

namespace cuzk::lotus {
namespace {

// The pauses between this many tries add up to a quarter of an hour. A file system with checksums
// reports damage as an error in reading, and the miner would wait for that call for ever.
constexpr size_t kTriesToRead = 8;

// Gives nothing if the type is unknown, which the call's own result will then say.
std::optional<CircuitId> circuit_of(const StoredCall& call) try {
  if (!call.seal_type) return std::nullopt;
  return sealing_type(call.id.kind, *call.seal_type).circuit;
} catch (const Error&) {
  return std::nullopt;
}

// The call is on disk already, so at worst it is proved again after a restart.
void save_or_warn(const CallStore& store, const StoredCall& call) try {
  store.save(call);
} catch (const std::exception& error) {
  log_at(LogLevel::kWarn, job_name_of(call.id), ": ", error.what());
}

// A call is marked while its input is being worked on. So if the daemon dies, the marks blame the
// calls that were running, and none that only waited.
class CrashMark {
 public:
  CrashMark(const CallStore& store, StoredCall call) : store_(store), call_(std::move(call)) {}

  void set(bool is_running) {
    const std::lock_guard lock(mutex_);
    if (is_closed_ || std::exchange(is_running_, is_running) == is_running) return;
    store_.mark_running(call_, is_running);
  }
  // A cancelled job's last step may still call `set`. After this it no longer touches the store.
  void close() {
    const std::lock_guard lock(mutex_);
    is_closed_ = true;
    store_.mark_running(call_, false);
  }

 private:
  const CallStore& store_;
  const StoredCall call_;
  std::mutex mutex_;
  bool is_running_ = false;
  bool is_closed_ = false;
};

}  // namespace

std::string job_name_of(const CallId& id) {
  return concat("lotus-", name_of(id.kind), '-', id.sector.miner, '-', id.sector.number);
}

ActivityView::LostCall lost_call_of(const CallId& id) {
  return {.method = std::string(sealing_method(id.kind)),
          .name = job_name_of(id),
          .kind = id.kind,
          .miner = id.sector.miner,
          .sectors = {id.sector.number}};
}

std::list<QueuedCall>::iterator next_to_prove(std::list<QueuedCall>& entries,
                                              const Health& health) {
  bool is_any_running = false;
  for (const QueuedCall& entry : entries) {
    if (!entry.is_taken || entry.call.result) continue;
    if (entry.runs_alone) return entries.end();
    is_any_running = true;
  }
  const auto next = std::ranges::find_if(entries, [&](const QueuedCall& entry) {
    if (entry.is_taken || entry.call.result) return false;
    const std::optional<CircuitId> circuit = circuit_of(entry.call);
    return entry.since_failure.elapsed() >= entry.pause && (!circuit || health.would_try(*circuit));
  });
  return next != entries.end() && next->runs_alone && is_any_running ? entries.end() : next;
}

SealingQueue::SealingQueue(CallStore store, Engine& engine, Activity& activity,
                           const std::list<MinerLink>& miners, size_t jobs, const Timing& timing)
    : store_(std::move(store)),
      engine_(engine),
      activity_(activity),
      miners_(miners),
      timing_(timing) {
  for (StoredCall& call : store_.recover()) {
    log_at(LogLevel::kInfo, job_name_of(call.id), ": resuming the stored call");
    if (!call.result && call.crashes >= StoredCall::kMostCrashes) {
      call.result =
          refusal(call.id, failed_call(CallError::kWorkerRestarted,
                                       "cuzk crashed twice while it was proving this input"));
    }
    // It runs alone, so that no other call is blamed if it crashes the daemon again.
    const bool runs_alone = call.crashes > 0;
    entries_.push_back({.call = std::move(call), .runs_alone = runs_alone});
  }
  for (const MinerLink& miner : miners_) {
    couriers_.emplace_back([this, &miner](const std::stop_token& stop) {
      while (const auto entry = take([&] { return next_to_return(miner); }, stop)) {
        give_back(*entry, miner, stop);
      }
    });
  }
  for (size_t i = 0; i < jobs; ++i) {
    provers_.emplace_back([this](const std::stop_token& stop) {
      const auto choose = [this] {
        return entries_.empty() ? entries_.end() : next_to_prove(entries_, engine_.health());
      };
      while (const auto entry = take(choose, stop)) prove(**entry, stop);
    });
  }
}

SealingQueue::~SealingQueue() {
  for (std::jthread& prover : provers_) prover.request_stop();
  provers_.clear();
  const auto is_on_its_way = [this](const QueuedCall& entry) {
    return entry.call.result && entry.failures == 0 && owner_of(entry.call) != nullptr;
  };
  std::unique_lock lock(mutex_);
  changed_.wait_for(lock, std::chrono::seconds(2),
                    [&] { return std::ranges::none_of(entries_, is_on_its_way); });
  if (entries_.empty()) return;
  log_at(LogLevel::kWarn, "sealing calls that wait for the next start: ", entries_.size());
}

CallId SealingQueue::add(const StoredCall& call) {
  if (call.result) refusal(call.id, *call.result);
  const std::lock_guard lock(mutex_);
  entries_.push_back({call});
  changed_.notify_all();
  return call.id;
}

void SealingQueue::set_disk_problem(const void* call, const std::optional<Error>& problem) {
  const std::lock_guard lock(mutex_);
  if (!problem) {
    disk_problems_.erase(call);
  } else if (disk_problems_.emplace(call, problem->what()).second) {
    log_at(LogLevel::kError, "a sealing call waits for daemon.state_dir: ", problem->what());
  }
}

std::optional<std::string> SealingQueue::disk_problem() const {
  const std::lock_guard lock(mutex_);
  return disk_problems_.empty() ? std::nullopt : std::optional(disk_problems_.begin()->second);
}

void SealingQueue::add_counts(const MinerLink& miner, MinerStatus& status) const {
  const std::lock_guard lock(mutex_);
  for (const QueuedCall& entry : entries_) {
    if (owner_of(entry.call) != &miner) continue;
    ++(entry.call.result ? status.calls_to_return : status.calls_to_prove);
  }
}

// Nothing announces that a pause has ended or a key has come, so it also looks now and then.
std::optional<SealingQueue::Entries::iterator> SealingQueue::take(
    const std::function<Entries::iterator()>& choose, const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  auto entry = entries_.end();
  while (!stop.stop_requested()) {
    warn_of_results_without_owner();
    if (changed_.wait_for(lock, stop, timing_.retry / 5,
                          [&] { return (entry = choose()) != entries_.end(); }) &&
        !stop.stop_requested()) {
      entry->is_taken = true;
      return entry;
    }
  }
  return std::nullopt;
}

// A proof that keeps failing may use the card for each try, so its pauses grow.
void SealingQueue::put_back(QueuedCall& entry, StoredCall call, bool has_failed) {
  constexpr size_t kMostDoublings = 6;
  const std::lock_guard lock(mutex_);
  const size_t doublings = call.result ? 0 : std::min(entry.failures, kMostDoublings);
  entry.pause = has_failed ? timing_.retry * (1 << doublings) : Milliseconds();
  entry.failures = has_failed ? entry.failures + 1 : 0;
  entry.since_failure.lap();
  entry.call = std::move(call);
  entry.is_taken = false;
  changed_.notify_all();
}

// A miner that has not answered yet may turn out to be the owner, so it is given time to answer.
void SealingQueue::warn_of_results_without_owner() {
  const bool knows_every_miner =
      std::ranges::all_of(miners_, [](const MinerLink& one) { return one.actor_id().has_value(); });
  for (QueuedCall& entry : entries_) {
    if (!entry.call.result || entry.has_warned_of_no_owner) continue;
    if (!knows_every_miner && entry.since_failure.elapsed() < timing_.silence) continue;
    if (owner_of(entry.call) != nullptr) continue;
    entry.has_warned_of_no_owner = true;
    log_at(LogLevel::kWarn, job_name_of(entry.call.id),
           ": its result cannot be returned, since none of lotus.miners is known to be miner ",
           entry.call.id.sector.miner, "; it stays in daemon.state_dir until one is");
  }
}

SealingQueue::Entries::iterator SealingQueue::next_to_return(const MinerLink& miner) {
  return std::ranges::find_if(entries_, [&](const QueuedCall& entry) {
    return !entry.is_taken && entry.call.result && entry.since_failure.elapsed() >= entry.pause &&
           owner_of(entry.call) == &miner;
  });
}

// A miner may have moved to another address since it made the call.
const MinerLink* SealingQueue::owner_of(const StoredCall& call) const {
  const MinerLink* same_actor = nullptr;
  for (const MinerLink& miner : miners_) {
    const std::optional<uint64_t> actor = miner.actor_id();
    if (actor && *actor != call.id.sector.miner) continue;
    if (miner.client().url().text() == call.miner_url) return &miner;
    if (actor) same_actor = &miner;
  }
  return same_actor;
}

void SealingQueue::prove(QueuedCall& entry, const std::stop_token& stop) {
  StoredCall call = entry.call;
  try {
    call.result = result_of(call, /*is_patient=*/entry.failures < kTriesToRead, stop);
  } catch (const std::exception& error) {
    if (!stop.stop_requested()) {
      log_at(LogLevel::kWarn, job_name_of(call.id), " will be tried again: ", error.what());
    }
  }
  save_or_warn(store_, call);
  const bool has_failed = !call.result;
  put_back(entry, std::move(call), has_failed);
}

CallResult SealingQueue::result_of(const StoredCall& call, bool is_patient,
                                   const std::stop_token& stop) {
  auto grant = wait_for_reply<Admission::Grant>([&](Reply<Admission::Grant> reply) {
    engine_.admission().ask(call.id.kind, call.input_bytes.value_or(0), stop, std::move(reply));
  });
  const auto mark = std::make_shared<CrashMark>(store_, call);
  const std::shared_ptr<void> on_leaving(nullptr, [&](void*) { mark->close(); });
  mark->set(true);
  // A miner sends a worker only as many calls as the worker has said that it takes.
  Submission job{.name = job_name_of(call.id),
                 .ignores_queue_limit = true,
                 .on_running = [mark](bool is_running) { mark->set(is_running); }};
  try {
    const std::optional<std::string> input = store_.read_input(call);
    if (!input) return refusal(call.id, lost_input());
    job.request = read_sealing_call(RpcRequest(*input));
  } catch (const SystemFailure& error) {
    if (is_patient || is_our_shortage(error.number())) throw;
    return refusal(call.id, lost_input());
  } catch (const Error& error) {
    if (error.code() != ErrorCode::kInvalidInput) throw;
    return refusal(call.id, failed_call(CallError::kUnknown, error.what()));
  }
  const auto result = wait_for_reply<JobResult>([&](Reply<JobResult> reply) {
    engine_.prove(std::move(job), std::move(grant), stop, std::move(reply));
  });
  if (!result.error) return {std::string(as_text(result.proof))};
  if (result.error->code() != ErrorCode::kInvalidInput) throw Error(*result.error);
  return failed_call(CallError::kUnknown, result.error->what());
}

CallResult SealingQueue::refusal(const CallId& id, CallResult result) const {
  ActivityView::LostCall lost = lost_call_of(id);
  lost.message = result.error->message;
  activity_.record_lost_call(std::move(lost));
  return result;
}

void SealingQueue::give_back(Entries::iterator entry, const MinerLink& miner,
                             const std::stop_token& stop) {
  const StoredCall& call = entry->call;
  try {
    miner.client().return_result(call.id, *call.result, stop);
  } catch (const std::exception& error) {
    if (entry->failures == 0 && !stop.stop_requested()) {
      log_at(LogLevel::kWarn, job_name_of(call.id), ": ", error.what(),
             "; trying again until the miner takes the result");
    }
    return put_back(*entry, call, /*has_failed=*/true);
  }
  if (const std::optional<CallError>& error = call.result->error) {
    log_at(LogLevel::kWarn, job_name_of(call.id), ": returned an error: ", error->message);
  } else {
    log_at(LogLevel::kInfo, job_name_of(call.id), ": returned its proof to the miner");
  }
  store_.remove(call.id);
  const std::lock_guard lock(mutex_);
  entries_.erase(entry);
  changed_.notify_all();
}

}  // namespace cuzk::lotus
