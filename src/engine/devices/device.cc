#include "engine/devices/device.h"

#include <utility>

#include "base/thread_pool.h"
#include "engine/keys/open_key.h"
#include "groth16/time_estimator.h"

namespace cuzk {

Device::Device(std::unique_ptr<Backend> backend, const Clock& clock, Milliseconds stall_limit)
    : backend_(std::move(backend)),
      name_(backend_->name()),
      clock_(clock),
      stall_limit_(stall_limit),
      chores_(kProofKinds.size() * kSectorSizes.size() + 1) {
  if (backend_->has_urgent_lane()) urgent_.emplace(1, /*is_urgent=*/true);
}

Milliseconds Device::proof_time(const Circuit& circuit) const {
  const auto* estimator = dynamic_cast<const TimeEstimator*>(backend_.get());
  return estimator != nullptr ? estimator->proof_time(circuit) : Milliseconds();
}

void Device::call(Crew& crew, const char* what, std::optional<Lane> lane,
                  std::function<void()> body, Done done) {
  std::unique_lock counting(mutex_);
  ++unfinished_calls_;
  counting.unlock();
  crew.post([=, this, body = std::move(body), done = std::move(done)]() mutable {
    std::unique_lock lock(mutex_);
    const auto entry = calls_.insert(calls_.end(), {what, lane, clock_.now(), clock_.now()});
    lock.unlock();
    const std::optional<Error> failure = failure_of(body);
    // The task releases its witnesses while its job still owns them too. If it were their last
    // owner, this thread would have to free them before it could run the next task.
    body = nullptr;
    lock.lock();
    const auto younger = calls_.erase(entry);
    if (lane && lane != Lane::kUrgent) {
      last_work_ = clock_.now();
      // The task in the other shared lane may have been waiting for this one's memory.
      for (auto other = younger; other != calls_.end(); ++other) {
        if (other->lane && other->lane != Lane::kUrgent) other->last_progress = *last_work_;
      }
    }
    --unfinished_calls_;
    free_keys_if_retired();
    lock.unlock();
    done(failure);
  });
}

void Device::start(Done done) {
  const auto body = [this] {
    backend_->start();
    ask_the_card();
    const std::optional<Milliseconds> idle_release = backend_->idle_release();
    const std::lock_guard lock(mutex_);
    idle_release_ = idle_release;
  };
  call(main_, "starting", std::nullopt, body, std::move(done));
}

void Device::tune(Done done) {
  call(
      main_, "tuning", std::nullopt, [this] { backend_->tune(); }, std::move(done));
}

void Device::load(CircuitId id, const KeyFile& file, bool could_make_room, LoadDone done) {
  const auto no_room = std::make_shared<std::optional<NoRoom>>();
  const auto body = [=, this, view = file.counted_in(reads_)] {
    const ThreadPool::Urgency urgency(class_of(id.kind).has_deadline);
    KeyOrNoRoom answer = NoRoom{"idle keys are in its way"};
    try {
      if (!could_make_room || backend_->has_room_for(view->circuit())) {
        answer = backend_->try_load(view, stop_.get_token(), use_of(id));
      }
    } catch (const std::bad_alloc&) {
      answer = NoRoom{"the host is out of memory"};
    }
    if (const auto* refusal = std::get_if<NoRoom>(&answer)) {
      *no_room = *refusal;
      return;
    }
    std::unique_lock lock(mutex_);
    keys_[id] = std::get<std::unique_ptr<LoadedKey>>(std::move(answer));
    last_work_ = clock_.now();
    lock.unlock();
    ask_the_card();
  };
  call(chores_, "loading a key", std::nullopt, body,
       [no_room, done = std::move(done)](const std::optional<Error>& failure) {
         done(failure, *no_room);
       });
}

void Device::free(CircuitId id, Done done) {
  const auto body = [id, this] {
    const auto take = [&] {
      const std::scoped_lock lock(asking_mutex_, mutex_);
      residences_.erase(id);
      return keys_.extract(id);
    };
    take();
    ask_the_card();
  };
  call(chores_, "freeing a key", std::nullopt, body, std::move(done));
}

void Device::run(Lane lane, CircuitId id, TaskBody task, Done done) {
  std::unique_lock lock(mutex_);
  const LoadedKey* key = keys_.at(id).get();
  lock.unlock();
  Crew& crew = lane == Lane::kUrgent ? *urgent_ : lane == Lane::kSide ? side_ : main_;
  call(
      crew, "a task", lane, [this, key, task = std::move(task)] { task(*backend_, *key); },
      std::move(done));
}

bool Device::is_due_to_rest() {
  const std::lock_guard lock(mutex_);
  if (!idle_release_ || !last_work_ || clock_.now() - *last_work_ < *idle_release_) return false;
  if (std::ranges::any_of(calls_, [](const CardCall& one) { return one.lane != Lane::kUrgent; })) {
    return false;
  }
  last_work_.reset();
  return true;
}

void Device::rest(std::shared_ptr<const KeyFile> keeps_room_for, Done done) {
  const auto body = [this, file = std::move(keeps_room_for)] {
    if (const std::lock_guard lock(mutex_); last_work_) return;
    backend_->rest(file.get());
    ask_the_card();
  };
  call(main_, "giving memory back", std::nullopt, body, std::move(done));
}

// A call has stalled when it has gone on for the limit without the device reading from a key file:
// a slow disk is no fault of the card. A call that is not a task may also wait for a disk that has
// stopped altogether, or for an older task, which is watched itself.
//
// A read from any key counts for every call. A call that rearranges the card's memory reads the
// points of other keys, and the other calls wait for it meanwhile.
std::optional<std::string> Device::find_stall() {
  if (stall_limit_.count() <= 0) return std::nullopt;
  const std::lock_guard lock(mutex_);
  const Milliseconds now = clock_.now();
  const uint64_t reads = reads_->ended;
  const bool has_read = std::exchange(reads_seen_, reads) != reads;
  bool setup_may_wait = reads_->begun != reads;
  for (CardCall& one : calls_) {
    if (has_read || (!one.lane && setup_may_wait)) one.last_progress = now;
    if (one.lane) setup_may_wait = true;
    const Milliseconds limit =
        one.lane ? stall_limit_ : std::max<Milliseconds>(stall_limit_, kLeastSetupLimit);
    if (now - one.last_progress < limit) continue;
    return concat(one.what, " stalled for ", limit.count() / 1000, " s");
  }
  return std::nullopt;
}

Milliseconds Device::task_time(Lane lane) const {
  const std::lock_guard lock(mutex_);
  const auto found = std::ranges::find(calls_, std::optional(lane), &CardCall::lane);
  return found == calls_.end() ? Milliseconds() : clock_.now() - found->start;
}

std::set<CircuitId> Device::side_lane_keys() const {
  const std::lock_guard lock(mutex_);
  std::set<CircuitId> ids;
  for (const auto& [id, key] : keys_) {
    if (key->has_side_lane()) ids.insert(id);
  }
  return ids;
}

DeviceReport Device::report() const {
  const std::lock_guard lock(mutex_);
  return report_;
}

Residence Device::residence(CircuitId id) const {
  const std::lock_guard lock(mutex_);
  return residences_.contains(id) ? residences_.at(id) : Residence{};
}

void Device::refresh() {
  if (const std::lock_guard lock(mutex_); std::exchange(is_refreshing_, true)) return;
  const auto body = [this] { ask_the_card(); };
  const auto done = [this](const std::optional<Error>& /*failure*/) {
    const std::lock_guard lock(mutex_);
    is_refreshing_ = false;
  };
  call(chores_, "reading the card's figures", std::nullopt, body, done);
}

void Device::ask_the_card() {
  const std::lock_guard asking(asking_mutex_);
  std::map<CircuitId, const LoadedKey*> keys;
  std::unique_lock lock(mutex_);
  for (const auto& [id, key] : keys_) keys[id] = key.get();
  lock.unlock();
  // An error is ignored here. If the card has failed, its next task will fail and retire it.
  failure_of([&] {
    std::map<CircuitId, Residence> residences;
    for (const auto& [id, key] : keys) residences[id] = key->residence();
    DeviceReport report = backend_->report();
    const std::lock_guard again(mutex_);
    residences_ = std::move(residences);
    report_ = std::move(report);
  });
}

void Device::retire() {
  abandon();
  const std::lock_guard lock(mutex_);
  is_retired_ = true;
  free_keys_if_retired();
}

void Device::free_keys_if_retired() {
  if (!is_retired_ || unfinished_calls_ > 0 || keys_.empty()) return;
  residences_.clear();
  chores_.post(
      [keys = std::make_shared<decltype(keys_)>(std::exchange(keys_, {}))] { keys->clear(); });
}

void Device::close() {
  abandon();
  main_.close();
  side_.close();
  if (urgent_) urgent_->close();
  chores_.close();
}

}  // namespace cuzk
