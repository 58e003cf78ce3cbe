#include "frontends/lotus/sealing_queue.h"

#include <algorithm>
#include <utility>

#include "base/log.h"
#include "frontends/lotus/proving.h"
#include "observe/activity.h"

namespace cuzk::lotus {
namespace {

CallResult failure(uint64_t code, const std::string& message) {
  return {.error = CallError{code, printable(message)}};
}

// Gives nothing if the type is unknown, which the call's own result will then say.
std::optional<CircuitId> circuit_of(const StoredCall& call) try {
  if (!call.seal_type) return std::nullopt;
  return CircuitId{call.id.kind, proof_type(ProofKind::kPorep, *call.seal_type).circuit.size};
} catch (const Error&) {
  return std::nullopt;
}

uint64_t milliseconds_since_1970() {
  return whole_ms(std::chrono::system_clock::now().time_since_epoch());
}

// The call is on disk already, so at worst it is proved again after a restart.
void save_or_warn(const CallStore& store, const StoredCall& call) try {
  store.save(call);
} catch (const std::exception& error) {
  log_at(LogLevel::kWarn, job_name_of(call.id), ": ", error.what());
}

// While a call's input is being worked on, its record counts one more crash than the call has had.
// So if the daemon dies, the records blame the calls that were running, and none that only waited.
class CrashMark {
 public:
  CrashMark(const CallStore& store, StoredCall call) : store_(store), call_(std::move(call)) {}

  void set(bool is_running) {
    const std::lock_guard lock(mutex_);
    if (is_closed_ || std::exchange(is_running_, is_running) == is_running) return;
    StoredCall marked = call_;
    if (is_running) ++marked.crashes;
    save_or_warn(store_, marked);
  }
  // A cancelled job's last step may still call `set`. After this it no longer touches the record.
  void close() {
    const std::lock_guard lock(mutex_);
    is_closed_ = true;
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
    return entry.since_failure.elapsed() >= entry.pause && (!circuit || health.can_prove(*circuit));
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
    if (!call.result && call.crashes >= kMostCrashes) {
      call.result = refusal(call.id, CallError::kWorkerRestarted,
                            "cuzk crashed twice while it was proving this input");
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

CallId SealingQueue::accept(const SealingStart& start, const MinerLink& miner,
                            const std::function<std::string_view()>& next,
                            const std::stop_token& stop) {
  StoredCall call{.id = {start.kind, start.sector, random_uuid()},
                  .miner_url = miner.client().url().text(),
                  .seal_type = start.seal_type,
                  .received_ms = milliseconds_since_1970()};
  try {
    std::optional<File> input;
    write_patiently([&] { input.emplace(store_.create_input(call.id)); }, stop);
    constexpr uint64_t kFlushStep = uint64_t{4} << 20;
    uint64_t flushing = 0;
    uint64_t size = 0;
    for (std::string_view piece = next(); !piece.empty(); size += piece.size(), piece = next()) {
      if (size + piece.size() > kMostInputBytes) continue;
      write_patiently([&] { input->write(size, as_bytes(piece)); }, stop);
      // The disk works while the rest arrives, which shortens the flush before the answer.
      if (size >= flushing + kFlushStep) {
        input->start_flush(flushing, kFlushStep);
        flushing += kFlushStep;
      }
    }
    call.input_bytes = size;
    if (size > kMostInputBytes) {
      call.result = refusal(call.id, CallError::kUnknown,
                            concat("the call has ", format_bytes(size), ", and cuzk takes at most ",
                                   format_bytes(kMostInputBytes)));
    }
    write_patiently([&] { input->flush(); }, stop);
    write_patiently([&] { store_.save(call); }, stop);
  } catch (const std::exception&) {
    store_.remove(call.id);
    throw;
  }
  const std::lock_guard lock(mutex_);
  entries_.push_back({call});
  changed_.notify_all();
  return call.id;
}

void SealingQueue::write_patiently(const std::function<void()>& write,
                                   const std::stop_token& stop) {
  std::optional<std::list<std::string>::iterator> problem;
  bool is_written = false;
  do {
    try {
      write();
      is_written = true;
    } catch (const Error& error) {
      if (problem) continue;
      log_at(LogLevel::kError, "a sealing call waits for daemon.state_dir: ", error.what());
      const std::lock_guard lock(mutex_);
      problem = disk_problems_.insert(disk_problems_.end(), error.what());
    }
  } while (!is_written && sleep_for(timing_.retry, stop));
  if (problem) {
    const std::lock_guard lock(mutex_);
    disk_problems_.erase(*problem);
  }
  if (!is_written) throw_if_stopped(stop);
}

std::optional<std::string> SealingQueue::disk_problem() const {
  const std::lock_guard lock(mutex_);
  return disk_problems_.empty() ? std::nullopt : std::optional(disk_problems_.front());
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
    call.result = result_of(call, stop);
  } catch (const std::exception& error) {
    if (!stop.stop_requested()) {
      log_at(LogLevel::kWarn, job_name_of(call.id), " will be tried again: ", error.what());
    }
  }
  save_or_warn(store_, call);
  const bool has_failed = !call.result;
  put_back(entry, std::move(call), has_failed);
}

CallResult SealingQueue::result_of(const StoredCall& call, const std::stop_token& stop) {
  if (!store_.has_input(call)) {
    return refusal(call.id, CallError::kWorkerRestarted,
                   "its input is gone from cuzk's daemon.state_dir");
  }
  Admission::Grant grant =
      wait_for_admission(engine_, call.id.kind, call.input_bytes.value_or(0), stop);
  const auto mark = std::make_shared<CrashMark>(store_, call);
  const std::shared_ptr<void> on_leaving(nullptr, [&](void*) { mark->close(); });
  mark->set(true);
  try {
    Submission job{.name = job_name_of(call.id),
                   .request = read_sealing_call(RpcRequest(store_.read_input(call))),
                   .on_running = [mark](bool is_running) { mark->set(is_running); }};
    return {std::string(as_text(wait_for_proof(engine_, std::move(job), std::move(grant), stop)))};
  } catch (const Error& error) {
    if (error.code() != ErrorCode::kInvalidInput) throw;
    return is_job_failure(error) ? failure(CallError::kUnknown, error.what())
                                 : refusal(call.id, CallError::kUnknown, error.what());
  }
}

CallResult SealingQueue::refusal(const CallId& id, uint64_t code,
                                 const std::string& message) const {
  activity_.record_lost_call({.method = std::string(sealing_method(id.kind)),
                              .name = job_name_of(id),
                              .kind = id.kind,
                              .message = message});
  return failure(code, message);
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
