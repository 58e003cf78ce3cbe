#include "engine/devices/device_loader.h"

#include "base/thread_pool.h"
#include "engine/keys/open_key.h"

namespace cuzk {

std::unique_ptr<LoadedKey> DeviceLoader::load(size_t device, CircuitId id,
                                              std::shared_ptr<const KeyFile> file,
                                              const std::stop_token& stop) {
  const std::stop_source own;
  const std::stop_callback follow_caller(stop, [&] { own.request_stop(); });
  Load load = std::async(std::launch::async, [id, backend = backends_[device].get(),
                                              file = std::move(file), token = own.get_token()] {
    const ThreadPool::Urgency urgency(class_of(id.kind).has_deadline);
    return backend->load(file, token, use_of(id));
  });
  while (load.wait_for(std::chrono::milliseconds(100)) != std::future_status::ready) {
    if (!dispatcher_.is_retired(device)) continue;
    own.request_stop();
    const std::lock_guard lock(mutex_);
    given_up_.push_back(std::move(load));
    fail(ErrorCode::kDevice, "it left service while a key was loaded");
  }
  return load.get();
}

void DeviceLoader::before_freeing(size_t device, const std::shared_ptr<const LoadedKey>& key) {
  if (!key || !dispatcher_.is_retired(device)) return;
  const std::lock_guard lock(mutex_);
  kept_.push_back(key);
}

}  // namespace cuzk
