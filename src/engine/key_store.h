// The keys that are loaded. They stay until another needs their room, the longest idle going first.
#pragma once

#include <condition_variable>
#include <filesystem>
#include <map>
#include <mutex>

#include "engine/events.h"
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

struct Key {
  std::filesystem::path params_path;
  std::filesystem::path prepared_path;  // Empty unless it is in use.
  std::shared_ptr<const Circuit> circuit;
  VerifyingKey vk;
  std::vector<std::unique_ptr<LoadedKey>> on_device;  // One for each backend.
};

class KeyStore {
 public:
  struct Lease {
    std::shared_ptr<const Key> key;  // Not evicted while held. It must not outlive the store.
    bool was_loaded;
  };

  KeyStore(KeyOptions options, std::span<const std::unique_ptr<Backend>> backends,
           Subscriber subscriber);

  // Loads the key if need be. Loads take turns, but a loaded key is had at once. A failure is not
  // remembered, so the next call tries again.
  Lease acquire(CircuitId id, const std::stop_token& stop);

 private:
  struct Entry {
    std::unique_ptr<const Key> key;
    size_t users = 0;
    uint64_t last_release = 0;
  };

  std::shared_ptr<const Key> lend(Entry& entry);
  std::unique_ptr<const Key> load(CircuitId id, const std::stop_token& stop);
  bool try_prepared(CircuitId id, Key& key, const std::stop_token& stop);
  void load_everywhere(Key& key, const std::shared_ptr<const KeyFile>& file,
                       const std::stop_token& stop);
  std::unique_ptr<LoadedKey> load_on(Backend& backend, const std::shared_ptr<const KeyFile>& file,
                                     const std::stop_token& stop);
  bool evict_idle_key();
  bool wait_for_idle_key(const std::stop_token& stop);

  KeyOptions options_;
  std::span<const std::unique_ptr<Backend>> backends_;
  Subscriber subscriber_;
  // Each is recorded once and kept. Only the thread that is loading touches this.
  std::map<CircuitId, std::shared_ptr<const Circuit>> circuits_;

  std::mutex mutex_;
  std::condition_variable_any changed_;
  std::map<CircuitId, Entry> entries_;
  bool loading_ = false;
  uint64_t releases_ = 0;
};

}  // namespace cuzk
