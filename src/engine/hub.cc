// This is the order of the daemon's locks. A thread that holds one may take only those of later
// entries. Only the first entry's are held during a call into a card, and none of the others during
// a read from a disk. The frontends have locks of their own, which the engine never takes.
//
//   1. Device::asking_mutex_, and then the backend's, such as those of CardMemory and PinnedCache.
//      Only devices' threads take them, and their holder never takes the Hub's.
//   2. The Hub's, which guards the Scheduler and the data of JobRunner, KeyLoader and JobBoard.
//      Replies to callers run after it is released.
//   3. Device::mutex_, which guards its running calls, its loaded keys and the card's figures.
//   4. Those of Admission, KeyFolder, EventQueue and each ThreadPool, and
//      KeyLoader::circuits_mutex_, which is not held while a circuit is recorded.
//   5. Those of Metrics, Activity, Readiness, Observer, History and CardWatch. Their holder
//      does not call the engine.
//   6. That of the log's sink.
//   7. Those of each Crew, LineQueue, EventLoop::Mailbox and AllowList. Their holder takes no
//      other.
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
