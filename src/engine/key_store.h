// The keys that are loaded. They stay until another needs their room, the longest idle going first.
// A WinningPoSt key is small and wanted without notice, so it never has to give way.
#pragma once

#include <condition_variable>
#include <filesystem>
#include <map>
#include <mutex>

#include "engine/dispatcher.h"
#include "engine/open_key.h"

namespace cuzk {

struct Key : std::enable_shared_from_this<Key> {
  std::filesystem::path params_path;
  std::filesystem::path prepared_path;  // Empty unless it is in use.
  std::shared_ptr<const Circuit> circuit;
  VerifyingKey vk;

  // For any device in service. Fails as the load did, if the device joined later and that failed.
  const LoadedKey& on(size_t device) const;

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

  // Loads the key if need be, once it has been downloaded. Loads take turns, those of WinningPoSt
  // keys among themselves, but a loaded key is had at once. A failure is not remembered, so the
  // next call tries again.
  Lease acquire(CircuitId id, const std::stop_token& stop);
  // Unloads the key once its present users are done. Later ones wait, and load it afresh.
  void discard(CircuitId id);
  // The same, and waits for it. Gives the bytes freed, or nothing if the key was not loaded.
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
  struct Entry {
    CircuitId id;
    std::shared_ptr<Key> key;  // Null while it is being freed.
    size_t users = 0;
    uint64_t last_release = 0;
    Stopwatch since_release;
    bool discarded = false;
  };
  using Lock = std::unique_lock<std::mutex>;

  void load_in_turn(Lock& lock, CircuitId id, const std::stop_token& stop);
  std::shared_ptr<const Key> lend(Entry& entry);
  void discard_entry(Lock& lock, Entry& entry);
  void unload(Lock& lock, Entry& entry);
  std::shared_ptr<Key> load(CircuitId id, const std::stop_token& stop);
  std::shared_ptr<const Circuit> circuit_of(CircuitId id);
  void load_everywhere(CircuitId id, Key& key, const std::stop_token& stop);
  // Null if the device has left service.
  std::unique_ptr<LoadedKey> load_on(size_t device, CircuitId id, const Key& key,
                                     const std::stop_token& stop);
  std::unique_ptr<LoadedKey> load_once(size_t device, CircuitId id, const Key& key,
                                       const std::stop_token& stop);
  void load_late(size_t device, CircuitId id, const std::stop_token& stop);
  bool evict_idle_key();

  KeyOptions options_;
  std::span<const std::unique_ptr<Backend>> backends_;
  Dispatcher& dispatcher_;
  Subscriber subscriber_;

  std::mutex mutex_;
  std::condition_variable_any changed_;
  std::map<CircuitId, std::shared_ptr<const Circuit>> circuits_;  // Each is recorded once and kept.
  std::map<CircuitId, Entry> entries_;
  std::array<bool, 2> loading_{};  // Other keys, and WinningPoSt's.
  uint64_t releases_ = 0;
};

}  // namespace cuzk
