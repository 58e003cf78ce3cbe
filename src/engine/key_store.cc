#include "engine/key_store.h"

#include <algorithm>

#include "circuits/circuits.h"
#include "filecoin/published_keys.h"
#include "groth16/prepared_file.h"

namespace cuzk {

std::filesystem::path prepared_key_path(const std::filesystem::path& folder,
                                        const std::filesystem::path& prepared_folder,
                                        CircuitId id) {
  return (prepared_folder.empty() ? folder : prepared_folder) / (key_stem(id) + ".prepared");
}

KeyStore::KeyStore(KeyOptions options, std::span<const std::unique_ptr<Backend>> backends,
                   Subscriber subscriber)
    : options_(std::move(options)), backends_(backends), subscriber_(std::move(subscriber)) {}

KeyStore::Lease KeyStore::acquire(CircuitId id, const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  changed_.wait(lock, stop, [&] { return entries_.contains(id) || !loading_; });
  throw_if_stopped(stop);
  const bool was_loaded = entries_.contains(id);
  if (!was_loaded) {
    loading_ = true;
    lock.unlock();
    std::unique_ptr<const Key> key;
    std::exception_ptr failure;
    try {
      key = load(id, stop);
    } catch (...) {
      failure = std::current_exception();
    }
    lock.lock();
    loading_ = false;
    changed_.notify_all();
    if (failure) std::rethrow_exception(failure);
    entries_[id].key = std::move(key);
  }
  Entry& entry = entries_.at(id);
  ++entry.users;
  lock.unlock();
  return {lend(entry), was_loaded};
}

std::shared_ptr<const Key> KeyStore::lend(Entry& entry) {
  const auto release = [this, &entry](const Key* /*key*/) {
    const std::lock_guard lock(mutex_);
    --entry.users;
    entry.last_release = ++releases_;
    changed_.notify_all();
  };
  return {entry.key.get(), release};
}

// Whatever is cheap to check comes first, so that a bad file evicts nothing.
std::unique_ptr<const Key> KeyStore::load(CircuitId id, const std::stop_token& stop) {
  const Stopwatch stopwatch;
  const std::string stem = options_.folder / key_stem(id);
  const std::string vk_path = stem + ".vk";
  const std::string vk_bytes = read_vk_bytes(vk_path);
  const bool published = is_published_vk(id, as_bytes(vk_bytes));
  require(published || options_.allow_test_keys, ErrorCode::kKey, vk_path,
          " is not the published key of ", name_of(id), ": its digest is ",
          key_digest(as_bytes(vk_bytes)), ", not ", published_key(id).vk_digest,
          ". Fetch it again or, for tests only, set srs.allow_test_keys = true");

  auto key = std::make_unique<Key>();
  key->params_path = stem + ".params";
  key->vk = VerifyingKey::parse(as_bytes(vk_bytes), vk_path);
  std::shared_ptr<const Circuit>& circuit = circuits_[id];
  if (!circuit) circuit = std::make_shared<const Circuit>(record_circuit(id));
  key->circuit = circuit;
  const auto file = std::make_shared<const KeyFile>(key->params_path, circuit, key->vk);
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
  for (const auto& backend : backends_) key.on_device.push_back(load_on(*backend, file, stop));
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
  std::unique_lock lock(mutex_);
  const auto oldest =
      std::min_element(entries_.begin(), entries_.end(), [](const auto& a, const auto& b) {
        return std::pair(a.second.users, a.second.last_release) <
               std::pair(b.second.users, b.second.last_release);
      });
  if (oldest == entries_.end() || oldest->second.users > 0) return false;
  // Freeing a key takes long, so it happens outside the lock.
  const auto evicted = entries_.extract(oldest);
  lock.unlock();
  subscriber_(KeyEvicted{evicted.key()});
  return true;
}

// False if no key is loaded, so that none can become idle.
bool KeyStore::wait_for_idle_key(const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  if (entries_.empty()) return false;
  changed_.wait(lock, stop, [this] {
    return std::any_of(entries_.begin(), entries_.end(),
                       [](const auto& entry) { return entry.second.users == 0; });
  });
  throw_if_stopped(stop);
  return true;
}

}  // namespace cuzk
