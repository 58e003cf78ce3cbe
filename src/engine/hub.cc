#include "engine/hub.h"

#include <utility>

namespace cuzk {
namespace {

std::vector<std::unique_ptr<Device>> devices_of(std::vector<std::unique_ptr<Backend>> backends,
                                                const Clock& clock, const EngineLimits& limits) {
  std::vector<std::unique_ptr<Device>> devices(backends.size());
  for (size_t i = 0; i < devices.size(); ++i) {
    // A task on the CPU may rightly take many minutes.
    const bool is_fallback = limits.last_is_fallback && i + 1 == devices.size();
    const Milliseconds stall_limit = is_fallback ? Milliseconds() : limits.stall;
    devices[i] = std::make_unique<Device>(std::move(backends[i]), clock, stall_limit);
  }
  return devices;
}

std::vector<DeviceSpec> specs_of(const std::vector<std::unique_ptr<Device>>& devices,
                                 const EngineLimits& limits) {
  std::vector<DeviceSpec> specs(devices.size());
  for (size_t i = 0; i < specs.size(); ++i) {
    specs[i].has_urgent_lane = devices[i]->has_urgent_lane();
    if (i < limits.kinds_of_device.size()) specs[i].kinds = limits.kinds_of_device[i];
  }
  if (limits.last_is_fallback) specs.back().is_fallback = true;
  return specs;
}

}  // namespace

Hub::Hub(std::vector<std::unique_ptr<Backend>> backends, ThreadPool& its_pool,
         Subscriber subscriber, const EngineLimits& limits, const Clock& its_clock,
         Dispatch dispatch)
    : pool(its_pool),
      clock(its_clock),
      events(std::move(subscriber)),
      admission(limits.host_bytes),
      devices(devices_of(std::move(backends), clock, limits)),
      scheduler(specs_of(devices, limits), {limits.host_bytes, limits.board.jobs_of_a_kind}),
      dispatch_(std::move(dispatch)) {}

void Hub::update(const std::function<void()>& news) {
  std::unique_lock lock(mutex_);
  news();
  scheduler.set_request_bytes(admission.granted_bytes());
  while (dispatch_()) {
  }
  if (witness_bytes_.exchange(scheduler.witness_bytes()) != scheduler.witness_bytes()) {
    // Two updates may run this in either order, so each repeats until Admission has the latest
    // figure.
    later([this] {
      for (uint64_t told = UINT64_MAX; told != witness_bytes_;) {
        admission.set_witness_bytes(told = witness_bytes_);
      }
    });
  }
  if (later_.empty()) return;
  std::vector<std::function<void()>> work = std::exchange(later_, {});
  ++unfinished_updates_;
  lock.unlock();
  for (std::function<void()>& item : work) std::exchange(item, nullptr)();
  lock.lock();
  if (--unfinished_updates_ == 0 && scheduler.unfinished() == 0) became_idle_.notify_all();
}

bool Hub::wait_until_idle(std::optional<Milliseconds> deadline) {
  std::unique_lock lock(mutex_);
  while (unfinished_updates_ > 0 || scheduler.unfinished() > 0) {
    if (deadline && clock.now() >= *deadline) return false;
    became_idle_.wait_for(lock, deadline ? clock.nap_before(*deadline) : std::chrono::hours(1));
  }
  return true;
}

Device::Done Hub::device_news(size_t device, Device::Done news) {
  return [this, device, news = std::move(news)](const std::optional<Error>& failure) {
    update([&] {
      if (scheduler.devices()[device].phase == DeviceState::Phase::kRetired) return;
      if (!failure || failure->code() != ErrorCode::kDevice) return news(failure);
      scheduler.retire(device, failure->what());
    });
  };
}

}  // namespace cuzk
