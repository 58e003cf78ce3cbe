#include "engine/key_store.h"

#include <algorithm>
#include <utility>

#include "circuits/circuits.h"
#include "filecoin/published_keys.h"

namespace cuzk {
namespace {

// For a download to end, a device to join, or memory to be freed.
constexpr auto kPoll = std::chrono::milliseconds(250);

bool is_winning(CircuitId id) { return id.kind == ProofKind::kWinning; }

}  // namespace

const LoadedKey& Key::on(size_t device) const {
  const Copy& copy = copies_.at(device);
  if (copy.failure) std::rethrow_exception(copy.failure);
  require(copy.loaded != nullptr, ErrorCode::kInternal, "the key is not on device ", device);
  return *copy.loaded;
}

KeyStore::KeyStore(KeyOptions options, std::span<const std::unique_ptr<Backend>> backends,
                   Dispatcher& dispatcher, Subscriber subscriber)
    : options_(std::move(options)),
      backends_(backends),
      dispatcher_(dispatcher),
      subscriber_(std::move(subscriber)) {}

KeyStore::Lease KeyStore::acquire(CircuitId id, const std::stop_token& stop) {
  bool told = false;
  const auto is_ready = [&] {
    if (entries_.contains(id)) return !entries_.at(id).discarded;
    if (!is_downloading(id)) return !loading_[is_winning(id) ? 1 : 0] && dispatcher_.can_decide();
    if (!std::exchange(told, true)) subscriber_(KeyDownloading{id});
    return false;
  };
  Lock lock(mutex_);
  while (!changed_.wait_for(lock, stop, kPoll, is_ready)) throw_if_stopped(stop);
  throw_if_stopped(stop);
  const bool was_loaded = entries_.contains(id);
  if (!was_loaded) load_in_turn(lock, id, stop);
  Entry& entry = entries_.at(id);
  ++entry.users;
  lock.unlock();
  return {lend(entry), was_loaded};
}

void KeyStore::load_in_turn(Lock& lock, CircuitId id, const std::stop_token& stop) {
  bool& loading = loading_[is_winning(id) ? 1 : 0];
  loading = true;
  lock.unlock();
  Entry entry{id};
  std::exception_ptr failure;
  try {
    entry.key = load(id, stop);
  } catch (...) {
    failure = std::current_exception();
  }
  lock.lock();
  loading = false;
  changed_.notify_all();
  if (failure) std::rethrow_exception(failure);
  entries_[id] = std::move(entry);
}

// It has both turns to load, so that no key can be loaded elsewhere and be missed here.
void KeyStore::bring_into_service(size_t device, const std::stop_token& stop) {
  Lock lock(mutex_);
  changed_.wait(lock, stop, [this] { return !loading_[0] && !loading_[1]; });
  throw_if_stopped(stop);
  loading_ = {true, true};
  std::vector<CircuitId> ids;
  ids.reserve(entries_.size());
  for (const auto& [id, entry] : entries_) ids.push_back(id);
  lock.unlock();
  const std::shared_ptr<void> turns(nullptr, [this](void* /*nothing*/) {
    const Lock again(mutex_);
    loading_ = {};
    changed_.notify_all();
  });
  for (const CircuitId id : ids) load_late(device, id, stop);
  dispatcher_.join(device);
}

void KeyStore::load_late(size_t device, CircuitId id, const std::stop_token& stop) {
  Lock lock(mutex_);
  const auto found = entries_.find(id);
  if (found == entries_.end() || !found->second.key) return;
  Entry& entry = found->second;
  Key::Copy& copy = entry.key->copies_[device];
  if (copy.loaded || copy.failure) return;
  ++entry.users;
  lock.unlock();
  const std::shared_ptr<const Key> key = lend(entry);
  Key::Copy made;
  try {
    made.loaded = load_once(device, id, *key, stop);
  } catch (const Error& error) {
    if (error.code() != ErrorCode::kKey && error.code() != ErrorCode::kOutOfMemory) throw;
    made.failure = std::current_exception();
  }
  const Lock again(mutex_);
  copy = std::move(made);
  if (copy.failure) entry.discarded = true;
}

std::shared_ptr<const Key> KeyStore::lend(Entry& entry) {
  const auto release = [this, &entry](const Key* /*key*/) {
    Lock lock(mutex_);
    entry.last_release = ++releases_;
    entry.since_release = {};
    if (--entry.users == 0 && entry.discarded) unload(lock, entry);
    changed_.notify_all();
  };
  return {entry.key.get(), release};
}

void KeyStore::discard(CircuitId id) {
  Lock lock(mutex_);
  if (entries_.contains(id)) discard_entry(lock, entries_.at(id));
}

std::optional<uint64_t> KeyStore::evict(CircuitId id, const std::stop_token& stop) {
  uint64_t bytes = 0;
  for (const KeyStatus& key : status()) bytes += key.circuit == id ? key.residence.bytes : 0;
  Lock lock(mutex_);
  if (!entries_.contains(id)) return std::nullopt;
  discard_entry(lock, entries_.at(id));
  changed_.wait(lock, stop, [&] { return !entries_.contains(id) || !entries_.at(id).discarded; });
  throw_if_stopped(stop);
  return bytes;
}

void KeyStore::discard_entry(Lock& lock, Entry& entry) {
  if (!std::exchange(entry.discarded, true) && entry.users == 0) unload(lock, entry);
}

// Freeing a key takes long, so it happens outside the lock. The entry stays until then, so that the
// key is not loaded again into less room than it will have.
void KeyStore::unload(Lock& lock, Entry& entry) {
  const CircuitId id = entry.id;
  std::shared_ptr<const Key> key = std::move(entry.key);
  lock.unlock();
  key.reset();
  subscriber_(KeyEvicted{id});
  lock.lock();
  entries_.erase(id);
  changed_.notify_all();
}

std::vector<KeyStatus> KeyStore::status() {
  std::vector<KeyStatus> all;
  std::vector<std::pair<size_t, Key::Copy>> copies;
  Lock lock(mutex_);
  for (const auto& [id, entry] : entries_) {
    if (!entry.key) continue;
    for (const Key::Copy& copy : entry.key->copies_) {
      if (copy.loaded) copies.emplace_back(all.size(), copy);
    }
    all.push_back({id,
                   {},
                   entry.users,
                   !entry.key->prepared_path.empty(),
                   entry.users == 0 ? entry.since_release.elapsed() : Milliseconds()});
  }
  lock.unlock();  // A backend may take a while to answer.
  for (const auto& [index, copy] : copies) {
    const auto [bytes, tier] = copy.loaded->residence();
    Residence& sum = all[index].residence;
    sum = {sum.bytes + bytes, std::max(sum.tier, tier)};
  }
  return all;
}

bool KeyStore::is_downloading(CircuitId id) const {
  return std::ranges::any_of(files_of(id), is_being_downloaded);
}

std::shared_ptr<const Circuit> KeyStore::circuit_of(CircuitId id) {
  Lock lock(mutex_);
  std::shared_ptr<const Circuit>& circuit = circuits_[id];
  lock.unlock();  // Only one thread at a time loads a given key.
  if (!circuit) circuit = std::make_shared<const Circuit>(record_circuit(id));
  return circuit;
}

// Whatever is cheap to check comes first, so that a bad file evicts nothing.
std::shared_ptr<Key> KeyStore::load(CircuitId id, const std::stop_token& stop) {
  const Stopwatch stopwatch;
  const OpenKey files = open_key(options_, id, [&] { return circuit_of(id); });
  if (!files.why_not_prepared.empty()) {
    subscriber_(PreparedKeyUnused{id, files.why_not_prepared, files.prepared_is_missing});
  }
  auto key = std::make_shared<Key>();
  key->params_path = files_of(id)[1];
  key->vk = files.vk;
  key->circuit = files.circuit;
  try {
    key->file_ = files.prepared ? files.prepared : files.plain;
    load_everywhere(id, *key, stop);
    if (files.prepared)
      key->prepared_path = prepared_key_path(options_.folder, options_.prepared_folder, id);
  } catch (const Error& error) {
    if (!files.prepared || error.code() != ErrorCode::kKey) throw;
    subscriber_(PreparedKeyUnused{id, error.what(), false});
    key->file_ = files.plain;
    load_everywhere(id, *key, stop);
  }
  subscriber_(KeyLoaded{id, files.is_published, !key->prepared_path.empty(), stopwatch.elapsed()});
  return key;
}

// All at once, so that a file which the page cache cannot hold is still read from the disk once.
void KeyStore::load_everywhere(CircuitId id, Key& key, const std::stop_token& stop) {
  key.copies_.assign(backends_.size(), {});
  ThreadPool(backends_.size()).for_each(backends_.size(), [&](size_t device) {
    key.copies_[device].loaded = load_on(device, id, key, stop);
  });
  dispatcher_.require_a_device();
}

std::unique_ptr<LoadedKey> KeyStore::load_on(size_t device, CircuitId id, const Key& key,
                                             const std::stop_token& stop) {
  for (bool told = false; dispatcher_.in_service(device);) {
    throw_if_stopped(stop);
    if (!backends_[device]->has_room_for(*key.circuit) && evict_idle_key()) continue;
    try {
      return load_once(device, id, key, stop);
    } catch (const Error& error) {
      if (error.code() == ErrorCode::kDevice) {
        dispatcher_.retire(device, error.what());
      } else if (error.code() != ErrorCode::kBusy) {
        throw;
      } else if (!evict_idle_key() && !dispatcher_.suspend(device)) {
        if (!std::exchange(told, true)) subscriber_(KeyWaitsForRoom{id, error.what()});
        sleep_for(kPoll, stop);
      }
    }
  }
  return nullptr;
}

// A load may wait for a task, so it is stopped if that task's stall retires the device.
std::unique_ptr<LoadedKey> KeyStore::load_once(size_t device, CircuitId id, const Key& key,
                                               const std::stop_token& stop) {
  const std::stop_source either;
  const auto stop_it = [&] { either.request_stop(); };
  const std::stop_callback follow_caller(stop, stop_it);
  const std::stop_callback follow_device(dispatcher_.retirement(device), stop_it);
  try {
    return backends_[device]->load(key.file_, either.get_token(), use_of(id));
  } catch (const Error& error) {
    if (error.code() != ErrorCode::kCancelled || stop.stop_requested()) throw;
    fail(ErrorCode::kDevice, "it left service while a key was loaded");
  }
}

bool KeyStore::evict_idle_key() {
  Lock lock(mutex_);
  Entry* oldest = nullptr;
  for (auto& [id, entry] : entries_) {
    if (is_winning(id) || entry.users > 0 || entry.discarded) continue;
    if (oldest == nullptr || entry.last_release < oldest->last_release) oldest = &entry;
  }
  if (oldest != nullptr) discard_entry(lock, *oldest);
  return oldest != nullptr;
}

}  // namespace cuzk
