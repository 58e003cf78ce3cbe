#include "engine/keys/key_store.h"

#include <utility>

#include "engine/trouble.h"

namespace cuzk {
namespace {

bool is_resident(CircuitId id) { return class_of(id.kind).key == KeyStanding::kResident; }

}  // namespace

std::optional<CircuitId> choose_eviction(std::span<const EvictionCandidate> loaded, Demand needed) {
  const EvictionCandidate* best = nullptr;
  for (const EvictionCandidate& key : loaded) {
    if (is_resident(key.circuit) || key.demand >= needed) continue;
    if (best == nullptr ||
        std::pair(key.demand, key.last_use) < std::pair(best->demand, best->last_use)) {
      best = &key;
    }
  }
  return best == nullptr ? std::nullopt : std::optional(best->circuit);
}

void KeyStore::EndLease::operator()(Key* key) const {
  --key->leases;
  key->last_use = ++store->uses_;
}

KeyStore::Key& KeyStore::key_of(CircuitId id) {
  Key& key = keys_[id];
  key.copies.resize(devices_.size());
  return key;
}

KeyStore::Lease KeyStore::lease(CircuitId id) {
  Key& key = keys_.at(id);
  ++key.leases;
  return {&key, {this}};
}

void KeyStore::discard(CircuitId id) {
  Key& key = key_of(id);
  if (key.file == FileState::kOpen) key.file = FileState::kDiscarded;
}

bool KeyStore::renew(size_t device, CircuitId id) {
  Copy& copy = key_of(id).copies[device];
  if (copy.state != CopyState::kReady || !is_usable(id) || ready_copies(id) < 2) return false;
  copy = {.state = CopyState::kUnwanted, .is_owed = true};
  return true;
}

void KeyStore::opened(CircuitId id, uint64_t witness_bytes, bool has_fallback) {
  Key& key = keys_.at(id);
  key.file = FileState::kOpen;
  key.witness_bytes = witness_bytes;
  key.has_fallback = has_fallback;
  key.has_told = false;
  for (Copy& copy : key.copies) copy = {.state = copy.state, .is_owed = true};
}

void KeyStore::is_downloading(CircuitId id) {
  Key& key = keys_.at(id);
  key.file = FileState::kClosed;
  key.is_paused = true;
  if (!std::exchange(key.has_told, true)) actions_.emplace_back(action::Tell{KeyDownloading{id}});
}

void KeyStore::cannot_open(CircuitId id, const Error& error) {
  opened(id, 0, /*has_fallback=*/false);
  keys_.at(id).failure = error;
  keys_.at(id).is_damaged = true;
}

void KeyStore::loaded(size_t device, CircuitId id) {
  Key& key = keys_.at(id);
  Copy& copy = key.copies[device];
  if (copy.state == CopyState::kLoadingInVain) copy.state = CopyState::kUnwanted;
  if (copy.state != CopyState::kLoading) return;
  copy = {CopyState::kReady};
  key.is_damaged = false;
  key.last_use = ++uses_;
}

void KeyStore::refused(size_t device, CircuitId id, const Error& error) {
  Key& key = keys_.at(id);
  Copy& copy = key.copies[device];
  if (std::exchange(copy.state, CopyState::kAbsent) != CopyState::kLoading) return;
  copy.setback = Setback::kRefused;
  if (!key.is_damaged) key.failure = error;
  if (error.code() != ErrorCode::kOutOfMemory && ready_copies(id) == 0) key.is_damaged = true;
  if (!is_hopeless(id, key))
    actions_.emplace_back(action::Tell{KeyRefused{id, device, error.what()}});
}

void KeyStore::lacks_room(size_t device, CircuitId id, const std::string& why) {
  Key& key = keys_.at(id);
  Copy& copy = key.copies[device];
  if (std::exchange(copy.state, CopyState::kAbsent) != CopyState::kLoading) return;
  copy.setback = Setback::kNoRoomToLoad;
  copy.is_paused = true;
  if (is_freeing_on(device)) return;
  // A key whose tasks can run on another device, now or soon, takes the room of idle keys only.
  const bool is_elsewhere = has_working_copy(key) || expects_a_copy(key);
  const Demand demand = demand_of(id, key);
  if (demand == Demand::kIdle && victim_on(device, Demand::kInUseByDeadline)) {
    copy.is_owed = false;  // Our own keys fill the device, so trying again would not help.
    return;
  }
  const auto victim =
      victim_on(device, is_elsewhere ? std::min(demand, Demand::kWaitedFor) : demand);
  if (victim) {
    keys_.at(*victim).copies[device] = {CopyState::kUnwanted};
    if (demand_of(*victim, keys_.at(*victim)) == Demand::kIdle) return;
  }
  if (is_elsewhere) {
    if (std::exchange(copy.has_told, true)) return;
    actions_.emplace_back(action::Tell{DeviceWaiting{device, why}});
  } else if (!std::exchange(key.has_told, true)) {
    actions_.emplace_back(action::Tell{KeyWaitsForRoom{id, why}});
  }
}

void KeyStore::freed(size_t device, CircuitId id) {
  keys_.at(id).copies[device].state = CopyState::kAbsent;
  for (auto& [other, key] : keys_) key.copies[device].is_paused = false;
}

void KeyStore::pause(size_t device, CircuitId id, const std::string& why) {
  Copy& copy = keys_.at(id).copies[device];
  copy.setback = Setback::kNoRoomToRun;
  copy.is_paused = true;
  if (!std::exchange(copy.has_told, true))
    actions_.emplace_back(action::Tell{DeviceWaiting{device, why}});
}

void KeyStore::task_ended(size_t device, CircuitId id) {
  Copy& copy = keys_.at(id).copies[device];
  copy.setback = Setback::kNone;
  copy.has_told = false;
}

void KeyStore::set_outgrown(CircuitId id, const std::set<size_t>& devices) {
  Key& key = key_of(id);
  for (size_t device = 0; device < key.copies.size(); ++device) {
    key.copies[device].is_outgrown = devices.contains(device);
  }
}

void KeyStore::forget_device(size_t device) {
  for (auto& [id, key] : keys_) key.copies[device] = {};
}

void KeyStore::tick() {
  ++ticks_;
  for (auto& [id, key] : keys_) {
    key.is_paused = false;
    for (Copy& copy : key.copies) {
      copy.is_paused = false;
      // Without a job, no task would ever show that the other program has gone.
      if (key.leases == 0 && copy.setback == Setback::kNoRoomToRun) copy.setback = Setback::kNone;
    }
  }
}

std::vector<action::KeyFailed> KeyStore::plan(const std::string& last_loss) {
  std::vector<action::KeyFailed> failures;
  for (auto& [id, key] : keys_) {
    if (auto failure = find_failure(id, key, last_loss)) failures.push_back(std::move(*failure));
  }
  // The caller first ends the jobs of those keys, and then asks again.
  if (!failures.empty()) return failures;
  for (auto& [id, key] : keys_) plan_files(id, key);
  for (size_t device = 0; device < devices_.size(); ++device) {
    if (devices_[device].is_in_service()) plan_copies(device);
  }
  return {};
}

bool KeyStore::is_hopeless(CircuitId id, const Key& key) const {
  if (!key.failure || count(key, CopyState::kReady) + count(key, CopyState::kLoading) > 0)
    return false;
  for (size_t device = 0; device < devices_.size() && !key.is_damaged; ++device) {
    if (could_ever_run_on(device, id)) return false;
  }
  return true;
}

std::optional<action::KeyFailed> KeyStore::find_failure(CircuitId id, Key& key,
                                                        const std::string& last_loss) {
  if (key.file == FileState::kOpen && is_hopeless(id, key)) {
    key.file = FileState::kDiscarded;
    const bool has_fallback = key.has_fallback && is_about_the_key(*key.failure);
    if (!has_fallback) key.is_pinned = false;
    // Memory that ran out while the files were opened was the host's, and not a device's.
    const bool may_pass = key.failure->code() == ErrorCode::kIo ||
                          (key.failure->code() == ErrorCode::kOutOfMemory && key.is_damaged);
    return action::KeyFailed{id, *key.failure, has_fallback, may_pass};
  }
  if (!key.has_waiting_jobs && !key.is_pinned) return std::nullopt;
  if (std::ranges::any_of(devices_, [&](auto& device) { return device.takes(id.kind); })) {
    return std::nullopt;
  }
  key.is_pinned = false;
  return action::KeyFailed{id, no_device_error(id, last_loss), false};
}

Error KeyStore::no_device_error(CircuitId id, const std::string& last_loss) const {
  return {ErrorCode::kDevice,
          std::ranges::none_of(devices_, &DeviceState::is_a_card_that_is_left)
              ? "the last device has left service: " + last_loss
              : concat("no device in service takes ", name_of(id.kind), " jobs")};
}

std::optional<Error> KeyStore::why_stranded(CircuitId id, const std::string& last_loss) const {
  const Key& key = keys_.at(id);
  if (is_hopeless(id, key) && key.is_damaged) return key.failure;
  if (std::ranges::none_of(devices_, [&](auto& device) { return device.takes(id.kind); })) {
    return no_device_error(id, last_loss);
  }
  return is_hopeless(id, key) ? key.failure : std::nullopt;
}

void KeyStore::plan_files(CircuitId id, Key& key) {
  const bool is_wanted = key.has_waiting_jobs || key.is_pinned;
  const bool has_no_copy = count(key, CopyState::kReady) + count(key, CopyState::kLoading) == 0;
  if (key.leases == 0 && (key.file == FileState::kDiscarded ||
                          (key.file == FileState::kOpen && !is_wanted && has_no_copy))) {
    key.file = FileState::kClosed;
    key.failure.reset();
    key.is_damaged = key.has_told = false;
    for (Copy& copy : key.copies) {
      if (copy.state == CopyState::kReady) copy.state = CopyState::kUnwanted;
      if (copy.state == CopyState::kLoading) copy.state = CopyState::kLoadingInVain;
      copy = {copy.state};
    }
    actions_.emplace_back(action::CloseKey{id});
  }
  const bool is_ready = count(key, CopyState::kReady) > 0;
  if (is_ready && !key.was_ready) actions_.emplace_back(action::KeyIsReady{id});
  if (!is_ready && key.was_ready) actions_.emplace_back(action::Tell{KeyEvicted{id}});
  key.was_ready = is_ready;
  if (key.file != FileState::kClosed) return;
  if (!is_wanted) key.has_told = false;
  if (!is_wanted || key.is_paused) return;
  key.file = FileState::kOpening;
  actions_.emplace_back(action::OpenKey{id});
}

void KeyStore::plan_copies(size_t device) {
  // A key that has no working copy and found this device full keeps keys of less demand from
  // loading here. Otherwise the key that it displaced would take the room back.
  Demand claim = Demand::kIdle;
  for (auto& [id, key] : keys_) {
    Copy& copy = key.copies[device];
    if (copy.state == CopyState::kUnwanted && !devices_[device].is_using(id)) {
      copy.state = CopyState::kFreeing;
      actions_.emplace_back(action::FreeKey{device, id});
    }
    if (copy.setback == Setback::kNoRoomToLoad && !has_working_copy(key)) {
      claim = std::max(claim, demand_of(id, key));
    }
  }
  const bool is_freeing = is_freeing_on(device);
  const bool is_tuned = devices_[device].tuning == DeviceState::Tuning::kDone;
  for (auto& [id, key] : keys_) {
    Copy& copy = key.copies[device];
    const bool is_open = key.file == FileState::kOpen ||
                         (key.file == FileState::kDiscarded && !has_working_copy(key));
    if (!is_open || copy.state != CopyState::kAbsent || copy.is_paused ||
        copy.setback == Setback::kRefused || key.is_damaged || !devices_[device].takes(id.kind)) {
      continue;
    }
    const Demand demand = demand_of(id, key);
    if (demand == Demand::kIdle && !copy.is_owed) continue;
    if (!is_resident(id) && (!is_tuned || is_freeing || demand < claim)) continue;
    copy.state = CopyState::kLoading;
    copy.load_began = ticks_;
    const bool could_make_room =
        victim_on(device, std::min(demand, Demand::kWaitedFor)).has_value();
    actions_.emplace_back(action::LoadKey{device, id, could_make_room});
  }
}

Demand KeyStore::demand_of(CircuitId id, const Key& key) {
  const bool displaces = class_of(id.kind).key != KeyStanding::kYields;
  if (key.leases > 0) return displaces ? Demand::kInUseByDeadline : Demand::kInUse;
  if (key.file == FileState::kDiscarded || (!key.has_waiting_jobs && !key.is_pinned)) {
    return Demand::kIdle;
  }
  return displaces ? Demand::kWaitedForByDeadline : Demand::kWaitedFor;
}

size_t KeyStore::count(const Key& key, CopyState state) {
  size_t copies = 0;
  for (const Copy& copy : key.copies) copies += copy.state == state ? 1 : 0;
  return copies;
}

// Whether some device has the key, and also the memory for its tasks.
bool KeyStore::has_working_copy(const Key& key) {
  return std::ranges::any_of(key.copies, [](const Copy& copy) {
    return copy.state == CopyState::kReady && copy.setback == Setback::kNone && !copy.is_outgrown;
  });
}

// Whether some device is loading the key, and has shown no sign that it will fail to.
bool KeyStore::expects_a_copy(const Key& key) const {
  return std::ranges::any_of(key.copies, [this](const Copy& copy) {
    return copy.state == CopyState::kLoading && copy.setback != Setback::kNoRoomToLoad &&
           !copy.is_outgrown && ticks_ - copy.load_began < kTicksToCountOnALoad;
  });
}

bool KeyStore::is_freeing_on(size_t device) const {
  return std::ranges::any_of(keys_, [&](const auto& item) {
    const CopyState state = item.second.copies[device].state;
    return state == CopyState::kUnwanted || state == CopyState::kFreeing;
  });
}

std::optional<CircuitId> KeyStore::victim_on(size_t device, Demand needed) const {
  std::vector<EvictionCandidate> candidates;
  for (const auto& [id, key] : keys_) {
    if (key.copies[device].state != CopyState::kReady) continue;
    candidates.push_back({id, demand_of(id, key), key.last_use});
  }
  return choose_eviction(candidates, needed);
}

bool KeyStore::is_usable(CircuitId id) const {
  return ready_copies(id) > 0 && keys_.at(id).file == FileState::kOpen;
}

bool KeyStore::can_run_on(size_t device, CircuitId id) const {
  const Copy& copy = keys_.at(id).copies[device];
  return copy.state == CopyState::kReady && !copy.is_paused;
}

bool KeyStore::could_ever_run_on(size_t device, CircuitId id) const {
  return devices_[device].takes(id.kind) &&
         keys_.at(id).copies[device].setback != Setback::kRefused;
}

size_t KeyStore::ready_copies(CircuitId id) const {
  const auto found = keys_.find(id);
  return found == keys_.end() ? 0 : count(found->second, CopyState::kReady);
}

bool KeyStore::is_loading(CircuitId id) const {
  return keys_.contains(id) && keys_.at(id).file != FileState::kClosed && ready_copies(id) == 0;
}

bool KeyStore::is_unloading(CircuitId id) const {
  if (!keys_.contains(id)) return false;
  const Key& key = keys_.at(id);
  using enum CopyState;
  return key.file == FileState::kDiscarded ||
         count(key, kLoadingInVain) + count(key, kUnwanted) + count(key, kFreeing) > 0;
}

bool KeyStore::waits_for_tuning() const {
  return std::ranges::any_of(keys_, [](const auto& item) {
    return !is_resident(item.first) && item.second.file != FileState::kClosed;
  });
}

size_t KeyStore::leases(CircuitId id) const { return keys_.contains(id) ? keys_.at(id).leases : 0; }

}  // namespace cuzk
