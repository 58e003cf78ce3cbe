#include "engine/key_store.h"

#include <algorithm>
#include <utility>

#include "circuits/circuits.h"
#include "filecoin/published_keys.h"
#include "groth16/prepared_file.h"

namespace cuzk {
namespace {

constexpr auto kDownloadPoll = std::chrono::milliseconds(250);

bool is_winning(CircuitId id) { return id.kind == ProofKind::kWinning; }

}  // namespace

std::filesystem::path prepared_key_path(const std::filesystem::path& folder,
                                        const std::filesystem::path& prepared_folder,
                                        CircuitId id) {
  return (prepared_folder.empty() ? folder : prepared_folder) / (key_stem(id) + ".prepared");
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
    if (!is_downloading(id)) return !loading_[is_winning(id) ? 1 : 0];
    if (!std::exchange(told, true)) subscriber_(KeyDownloading{id});
    return false;
  };
  Lock lock(mutex_);
  while (!changed_.wait_for(lock, stop, kDownloadPoll, is_ready)) throw_if_stopped(stop);
  throw_if_stopped(stop);
  const bool was_loaded = entries_.contains(id);
  if (!was_loaded) load_in_turn(lock, id, stop);
  Entry& entry = entries_.at(id);
  ++entry.status.users;
  lock.unlock();
  return {lend(entry), was_loaded};
}

void KeyStore::load_in_turn(Lock& lock, CircuitId id, const std::stop_token& stop) {
  bool& loading = loading_[is_winning(id) ? 1 : 0];
  loading = true;
  lock.unlock();
  Entry entry{.status = {id}};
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
  for (const auto& loaded : entry.key->on_device) {
    if (!loaded) continue;
    entry.status.bytes += loaded->bytes;
    entry.status.is_whole = entry.status.is_whole && loaded->is_whole;
  }
  entries_[id] = std::move(entry);
}

std::shared_ptr<const Key> KeyStore::lend(Entry& entry) {
  const auto release = [this, &entry](const Key* /*key*/) {
    Lock lock(mutex_);
    entry.last_release = ++releases_;
    if (--entry.status.users == 0 && entry.discarded) unload(lock, entry);
    changed_.notify_all();
  };
  return {entry.key.get(), release};
}

void KeyStore::discard(CircuitId id) {
  Lock lock(mutex_);
  if (entries_.contains(id)) discard_entry(lock, entries_.at(id));
}

std::optional<uint64_t> KeyStore::evict(CircuitId id, const std::stop_token& stop) {
  Lock lock(mutex_);
  if (!entries_.contains(id)) return std::nullopt;
  const uint64_t bytes = entries_.at(id).status.bytes;
  discard_entry(lock, entries_.at(id));
  changed_.wait(lock, stop, [&] { return !entries_.contains(id) || !entries_.at(id).discarded; });
  throw_if_stopped(stop);
  return bytes;
}

void KeyStore::discard_entry(Lock& lock, Entry& entry) {
  if (!std::exchange(entry.discarded, true) && entry.status.users == 0) unload(lock, entry);
}

// Freeing a key takes long, so it happens outside the lock. The entry stays until then, so that the
// key is not loaded again into less room than it will have.
void KeyStore::unload(Lock& lock, Entry& entry) {
  const CircuitId id = entry.status.circuit;
  std::shared_ptr<const Key> key = std::move(entry.key);
  lock.unlock();
  key.reset();
  subscriber_(KeyEvicted{id});
  lock.lock();
  entries_.erase(id);
  ++unloads_;
  changed_.notify_all();
}

std::vector<KeyStatus> KeyStore::status() {
  const Lock lock(mutex_);
  std::vector<KeyStatus> all;
  all.reserve(entries_.size());
  for (const auto& [id, entry] : entries_) all.push_back(entry.status);
  return all;
}

std::array<std::filesystem::path, 2> KeyStore::files_of(CircuitId id) const {
  return {options_.folder / (key_stem(id) + ".vk"), options_.folder / (key_stem(id) + ".params")};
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
std::shared_ptr<const Key> KeyStore::load(CircuitId id, const std::stop_token& stop) {
  const Stopwatch stopwatch;
  const std::string vk_path = files_of(id)[0];
  const std::string vk_bytes = read_vk_bytes(vk_path);
  const bool published = is_published_vk(id, as_bytes(vk_bytes));
  require(published || options_.allow_test_keys, ErrorCode::kKey, vk_path,
          " is not the published key of ", name_of(id), ": its digest is ",
          key_digest(as_bytes(vk_bytes)), ", not ", published_key(id).vk_digest,
          ". Fetch it again or, for tests only, set srs.allow_test_keys = true");

  auto key = std::make_shared<Key>();
  key->params_path = files_of(id)[1];
  key->vk = VerifyingKey::parse(as_bytes(vk_bytes), vk_path);
  key->circuit = circuit_of(id);
  const auto file = std::make_shared<const KeyFile>(key->params_path, key->circuit, key->vk);
  const bool prepared = try_prepared(id, *key, stop);
  if (!prepared) load_everywhere(*key, file, stop);
  subscriber_(KeyLoaded{id, published, prepared, stopwatch.elapsed()});
  return key;
}

bool KeyStore::try_prepared(CircuitId id, Key& key, const std::stop_token& stop) {
  const std::filesystem::path path =
      prepared_key_path(options_.folder, options_.prepared_folder, id);
  if (std::error_code unreadable; !exists(path, unreadable) && !unreadable) {
    const bool would_gain = id.kind == ProofKind::kPorep || id.kind == ProofKind::kSnap;
    if (would_gain) subscriber_(PreparedKeyUnused{id, "there is no " + path.string(), true});
    return false;
  }
  try {
    ThreadPool pool(kSides.size());
    auto prepared = std::make_shared<const PreparedFile>(
        path, *key.circuit, KeyIdentity::of(*key.circuit, key.vk, pool));
    load_everywhere(
        key, std::make_shared<KeyFile>(key.params_path, key.circuit, key.vk, std::move(prepared)),
        stop);
  } catch (const Error& error) {
    if (error.code() != ErrorCode::kKey) throw;
    subscriber_(PreparedKeyUnused{id, error.what(), false});
    return false;
  }
  key.prepared_path = path;
  return true;
}

void KeyStore::load_everywhere(Key& key, const std::shared_ptr<const KeyFile>& file,
                               const std::stop_token& stop) {
  key.on_device.clear();
  key.on_device.resize(backends_.size());
  for (size_t device = 0; device < backends_.size(); ++device) {
    try {
      if (dispatcher_.in_service(device))
        key.on_device[device] = load_on(*backends_[device], file, stop);
    } catch (const Error& error) {
      if (error.code() != ErrorCode::kDevice) throw;
      dispatcher_.retire(device, error.what());
    }
  }
  dispatcher_.require_a_device();
}

std::unique_ptr<LoadedKey> KeyStore::load_on(Backend& backend,
                                             const std::shared_ptr<const KeyFile>& file,
                                             const std::stop_token& stop) {
  for (;;) {
    throw_if_stopped(stop);
    if (!backend.has_room_for(file->circuit()) && evict_idle_key()) continue;
    try {
      return backend.load(file, stop);
    } catch (const Error& error) {
      // Keys in use may be all that is in the way, and a busy daemon makes its callers wait.
      if (error.code() != ErrorCode::kOutOfMemory || !wait_for_idle_key(stop)) throw;
      evict_idle_key();
    }
  }
}

bool KeyStore::evict_idle_key() {
  Lock lock(mutex_);
  Entry* oldest = nullptr;
  for (auto& [id, entry] : entries_) {
    if (is_winning(id) || entry.status.users > 0 || entry.discarded) continue;
    if (oldest == nullptr || entry.last_release < oldest->last_release) oldest = &entry;
  }
  if (oldest != nullptr) discard_entry(lock, *oldest);
  return oldest != nullptr;
}

// Or for one to be unloaded. False if there is no key that could make room.
bool KeyStore::wait_for_idle_key(const std::stop_token& stop) {
  Lock lock(mutex_);
  const auto any_key = [this](const auto& is_so) {
    return std::any_of(entries_.begin(), entries_.end(), [&](const auto& item) {
      return !is_winning(item.first) && is_so(item.second);
    });
  };
  if (!any_key([](const Entry&) { return true; })) return false;
  changed_.wait(lock, stop, [&, seen = unloads_] {
    return unloads_ != seen ||
           any_key([](const Entry& entry) { return entry.status.users == 0 && !entry.discarded; });
  });
  throw_if_stopped(stop);
  return true;
}

}  // namespace cuzk
