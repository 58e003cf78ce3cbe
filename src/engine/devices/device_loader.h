// Loads keys on devices, such that one which has hung holds up no caller: a call into its driver
// may never return.
#pragma once

#include <future>

#include "engine/devices/dispatcher.h"

namespace cuzk {

// Any number of threads may call it. Its destructor waits for what it has given up.
class DeviceLoader {
 public:
  DeviceLoader(std::span<const std::unique_ptr<Backend>> backends, Dispatcher& dispatcher)
      : backends_(backends), dispatcher_(dispatcher) {}

  // Fails as Backend::load does, and with kDevice as soon as the device is retired.
  std::unique_ptr<LoadedKey> load(size_t device, CircuitId id, std::shared_ptr<const KeyFile> file,
                                  const std::stop_token& stop);
  // Keeps the key from being freed if its device has been retired.
  void before_freeing(size_t device, const std::shared_ptr<const LoadedKey>& key);

 private:
  using Load = std::future<std::unique_ptr<LoadedKey>>;

  std::span<const std::unique_ptr<Backend>> backends_;
  Dispatcher& dispatcher_;
  std::mutex mutex_;
  std::vector<std::shared_ptr<const LoadedKey>> kept_;
  std::vector<Load> given_up_;
};

}  // namespace cuzk
