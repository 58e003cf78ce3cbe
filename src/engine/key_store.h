// The keys that are loaded. They stay until another needs their room, the longest idle going first.
// A WinningPoSt key is small and wanted without notice, so it never has to give way.
#pragma once

#include <condition_variable>
#include <filesystem>
#include <map>
#include <mutex>

#include "engine/dispatcher.h"
#include "groth16/key_file.h"

namespace cuzk {

struct KeyOptions {
  std::filesystem::path folder;
  // Whether to use a key whose `.vk` is not the published one.
  bool allow_test_keys = false;
  std::filesystem::path prepared_folder;  // If empty, `folder`.
};

// In `prepared_folder`, or if that is empty, beside the key.
std::filesystem::path prepared_key_path(const std::filesystem::path& folder,
                                        const std::filesystem::path& prepared_folder, CircuitId id);

struct Key : std::enable_shared_from_this<Key> {
  std::filesystem::path params_path;
  std::filesystem::path prepared_path;  // Empty unless it is in use.
  std::shared_ptr<const Circuit> circuit;
  VerifyingKey vk;
  std::vector<std::unique_ptr<LoadedKey>> on_device;  // For each backend that is in service.
};

struct KeyStatus {
  CircuitId circuit;
  uint64_t bytes = 0;  // On all devices.
  bool is_whole = true;
  size_t users = 0;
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

  std::vector<KeyStatus> status();
  // The `.vk` and the `.params`.
  std::array<std::filesystem::path, 2> files_of(CircuitId id) const;
  bool is_downloading(CircuitId id) const;

 private:
  struct Entry {
    KeyStatus status;
    std::shared_ptr<const Key> key;  // Null while it is being freed.
    uint64_t last_release = 0;
    bool discarded = false;
  };
  using Lock = std::unique_lock<std::mutex>;

  void load_in_turn(Lock& lock, CircuitId id, const std::stop_token& stop);
  std::shared_ptr<const Key> lend(Entry& entry);
  void discard_entry(Lock& lock, Entry& entry);
  void unload(Lock& lock, Entry& entry);
  std::shared_ptr<const Key> load(CircuitId id, const std::stop_token& stop);
  std::shared_ptr<const Circuit> circuit_of(CircuitId id);
  bool try_prepared(CircuitId id, Key& key, const std::stop_token& stop);
  void load_everywhere(Key& key, const std::shared_ptr<const KeyFile>& file,
                       const std::stop_token& stop);
  std::unique_ptr<LoadedKey> load_on(Backend& backend, const std::shared_ptr<const KeyFile>& file,
                                     const std::stop_token& stop);
  bool evict_idle_key();
  bool wait_for_idle_key(const std::stop_token& stop);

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
  uint64_t unloads_ = 0;
};

}  // namespace cuzk
