// The keys that are loaded. They stay until another needs their room, the longest idle going first.
// A WinningPoSt key is small and wanted without notice, so it never has to give way.
#pragma once

#include <condition_variable>
#include <filesystem>
#include <map>
#include <mutex>
#include <set>

#include "engine/devices/device_loader.h"
#include "engine/keys/open_key.h"

namespace cuzk {

struct Key : std::enable_shared_from_this<Key> {
  std::filesystem::path params_path;
  std::filesystem::path prepared_path;  // Empty unless it is in use.
  std::shared_ptr<const Circuit> circuit;
  VerifyingKey vk;

  // For any device in service. Fails as the load did, if the device joined later and that failed.
  const LoadedKey& on(size_t device) const;
  std::optional<std::filesystem::path> altered_file() const { return file_->altered_file(); }

 private:
  friend class KeyStore;

  struct Copy {
    std::shared_ptr<const LoadedKey> loaded;
    std::exception_ptr failure;
  };

  std::shared_ptr<const KeyFile> file_;
  std::vector<Copy> copies_;
};

struct KeyStatus {
  CircuitId circuit;
  Residence residence;  // The bytes on all devices, and the slowest tier of any.
  size_t users = 0;
  bool is_prepared = false;
  Milliseconds idle{};
};

class KeyStore {
 public:
  struct Lease {
    std::shared_ptr<const Key> key;  // Not evicted while held. It must not outlive the store.
    bool was_loaded;
  };

  KeyStore(KeyOptions options, std::span<const std::unique_ptr<Backend>> backends,
           Dispatcher& dispatcher, Subscriber subscriber);

  // Loads the key if need be, once it has been downloaded. Different keys load side by side. A
  // failure is not remembered, so the next call tries again.
  Lease acquire(CircuitId id, const std::stop_token& stop);
  // For a key that has shown a fault. Unloads it once its present users are done. Later ones wait,
  // and load it afresh.
  void discard(CircuitId id);
  size_t times_discarded(CircuitId id);
  // Unloads it likewise, and waits for it. Gives the bytes freed, or nothing if the key was not
  // loaded.
  std::optional<uint64_t> evict(CircuitId id, const std::stop_token& stop);

  // Loads every loaded key on a device that is waiting, and puts it in service. Fails with kBusy if
  // it has no room now.
  void bring_into_service(size_t device, const std::stop_token& stop);

  std::vector<KeyStatus> status();
  std::array<std::filesystem::path, 2> files_of(CircuitId id) const {
    return key_files_of(options_, id);
  }
  bool is_downloading(CircuitId id) const;

 private:
  using Clock = std::chrono::steady_clock;

  struct Entry {
    CircuitId id;
    std::shared_ptr<Key> key;  // Null while it is being freed.
    size_t users = 0;
    Clock::time_point last_release;
    bool discarded = false;
  };
  using Lock = std::unique_lock<std::mutex>;

  // What a caller keeps while it waits for room.
  struct Attempts {
    std::optional<OpenKey> files;
    std::shared_ptr<void> claim;  // For as long as a PoSt's lasts, no sealing key starts to load.
    bool has_waited = false;
  };

  // False if there is no room yet.
  bool try_to_load(Lock& lock, CircuitId id, Attempts& attempts, const std::stop_token& stop);
  std::shared_ptr<const Key> lend(Entry& entry);
  void discard_entry(Lock& lock, Entry& entry);
  void unload(Lock& lock, Entry& entry);
  std::shared_ptr<Key> load(CircuitId id, std::optional<OpenKey>& opened,
                            const std::stop_token& stop);
  std::shared_ptr<const Circuit> circuit_of(CircuitId id, const std::stop_token& stop);
  void load_everywhere(CircuitId id, Key& key, const std::stop_token& stop);
  // Null if the device has left service.
  std::unique_ptr<LoadedKey> load_on(size_t device, CircuitId id, const Key& key,
                                     const std::stop_token& stop);
  // Leaves the lock released.
  void load_late(Lock& lock, size_t device, Entry& entry, const std::stop_token& stop);
  // Discards the key that has been idle longest, or with `in_use` a sealing key that is not idle.
  bool evict_one(bool in_use = false);

  KeyOptions options_;
  std::span<const std::unique_ptr<Backend>> backends_;
  Dispatcher& dispatcher_;
  Subscriber subscriber_;
  DeviceLoader loader_{backends_, dispatcher_};

  std::mutex mutex_;
  std::condition_variable_any changed_;
  std::map<CircuitId, std::shared_ptr<const Circuit>> circuits_;  // Each is recorded once and kept.
  std::map<CircuitId, Entry> entries_;
  std::set<CircuitId> loading_;
  std::map<CircuitId, size_t> discards_;
  std::weak_ptr<void> posts_claim_;
};

}  // namespace cuzk
