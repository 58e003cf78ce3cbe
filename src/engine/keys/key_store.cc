#include "engine/keys/key_store.h"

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
    if (!is_downloading(id)) {
      return !loading_.contains(id) && (class_of(id.kind).has_deadline || posts_claim_.expired()) &&
             dispatcher_.can_decide();
    }
    if (!std::exchange(told, true)) subscriber_(KeyDownloading{id});
    return false;
  };
  Attempts attempts;
  Lock lock(mutex_);
  bool was_loaded = false;
  do {
    while (!changed_.wait_for(lock, stop, kPoll, is_ready)) throw_if_stopped(stop);
    throw_if_stopped(stop);
    was_loaded = entries_.contains(id);
  } while (!was_loaded && !try_to_load(lock, id, attempts, stop));
  Entry& entry = entries_.at(id);
  ++entry.users;
  lock.unlock();
  return {lend(entry), was_loaded};
}

bool KeyStore::try_to_load(Lock& lock, CircuitId id, Attempts& attempts,
                           const std::stop_token& stop) {
  loading_.insert(id);
  const auto end_turn = [&] {
    lock.lock();
    loading_.erase(id);
    changed_.notify_all();
  };
  lock.unlock();
  try {
    std::shared_ptr<Key> key = load(id, attempts.files, stop);
    end_turn();
    entries_[id] = {id, std::move(key)};
    return true;
  } catch (const Error& error) {
    end_turn();
    if (error.code() != ErrorCode::kBusy) throw;
    if (!std::exchange(attempts.has_waited, true)) subscriber_(KeyWaitsForRoom{id, error.what()});
  } catch (...) {
    end_turn();
    throw;
  }
  // A stream of sealing jobs would never leave their key idle.
  if (class_of(id.kind).has_deadline && !(attempts.claim = posts_claim_.lock())) {
    posts_claim_ = attempts.claim = std::make_shared<bool>();
  }
  lock.unlock();
  if (class_of(id.kind).has_deadline) evict_one(/*in_use=*/true);
  sleep_for(kPoll, stop);
  lock.lock();
  return false;
}

// It joins at a moment when no key lacks it and none is being loaded without it.
void KeyStore::bring_into_service(size_t device, const std::stop_token& stop) {
  const auto lacks_it = [&](const auto& item) {
    const Key* key = item.second.key.get();
    return key != nullptr && !key->copies_[device].loaded && !key->copies_[device].failure;
  };
  for (;;) {
    Lock lock(mutex_);
    changed_.wait(lock, stop, [this] { return loading_.empty(); });
    throw_if_stopped(stop);
    const auto next = std::ranges::find_if(entries_, lacks_it);
    if (next == entries_.end()) return dispatcher_.join(device);
    load_late(lock, device, next->second, stop);
  }
}

void KeyStore::load_late(Lock& lock, size_t device, Entry& entry, const std::stop_token& stop) {
  Key::Copy& copy = entry.key->copies_[device];
  ++entry.users;
  lock.unlock();
  const std::shared_ptr<const Key> key = lend(entry);
  Key::Copy made;
  try {
    made.loaded = loader_.load(device, entry.id, key->file_, stop);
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
    entry.last_release = Clock::now();
    if (--entry.users == 0 && entry.discarded) unload(lock, entry);
    changed_.notify_all();
  };
  return {entry.key.get(), release};
}

void KeyStore::discard(CircuitId id) {
  Lock lock(mutex_);
  ++discards_[id];
  if (entries_.contains(id)) discard_entry(lock, entries_.at(id));
}

size_t KeyStore::times_discarded(CircuitId id) {
  const Lock lock(mutex_);
  return discards_[id];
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
  for (size_t device = 0; device < backends_.size(); ++device) {
    loader_.before_freeing(device, key->copies_[device].loaded);
  }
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
    all.push_back(
        {id,
         {},
         entry.users,
         !entry.key->prepared_path.empty(),
         entry.users == 0 ? Milliseconds(Clock::now() - entry.last_release) : Milliseconds()});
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

std::shared_ptr<const Circuit> KeyStore::circuit_of(CircuitId id, const std::stop_token& stop) {
  Lock lock(mutex_);
  std::shared_ptr<const Circuit>& circuit = circuits_[id];
  lock.unlock();  // Only one thread at a time loads a given key.
  if (!circuit) circuit = std::make_shared<const Circuit>(record_circuit(id, stop));
  return circuit;
}

// Whatever is cheap to check comes first, so that a bad file evicts nothing.
std::shared_ptr<Key> KeyStore::load(CircuitId id, std::optional<OpenKey>& opened,
                                    const std::stop_token& stop) {
  const Stopwatch stopwatch;
  const bool is_first_try = !opened;
  const OpenKey& files = opened ? *opened
                                : opened.emplace(open_key(
                                      options_, id, [&] { return circuit_of(id, stop); }, stop));
  if (is_first_try && !files.why_not_prepared.empty()) {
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
  while (dispatcher_.in_service(device)) {
    throw_if_stopped(stop);
    if (!backends_[device]->has_room_for(*key.circuit) && evict_one()) continue;
    try {
      return loader_.load(device, id, key.file_, stop);
    } catch (const Error& error) {
      if (error.code() == ErrorCode::kDevice) {
        dispatcher_.retire(device, error.what());
      } else if (error.code() != ErrorCode::kBusy ||
                 (!evict_one() && !dispatcher_.suspend(device))) {
        throw;
      }
    }
  }
  return nullptr;
}

bool KeyStore::evict_one(bool in_use) {
  Lock lock(mutex_);
  Entry* oldest = nullptr;
  for (auto& [id, entry] : entries_) {
    if (entry.discarded ||
        (in_use ? class_of(id.kind).has_deadline : is_winning(id) || entry.users > 0))
      continue;
    if (oldest == nullptr || entry.last_release < oldest->last_release) oldest = &entry;
  }
  if (oldest != nullptr) discard_entry(lock, *oldest);
  return oldest != nullptr;
}

}  // namespace cuzk
