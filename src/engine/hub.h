// What the engine's parts share: the one lock, the Scheduler that it guards, and the devices.
//
// The engine has no thread that runs it. Whichever thread has something to report makes an
// *update*: it takes the lock, tells the Scheduler, and hands out the actions that follow. So a
// device's thread that ends one task has been given the next before it releases the lock.
#pragma once

#include "base/outcome.h"
#include "base/thread_pool.h"
#include "engine/devices/device.h"
#include "engine/event_queue.h"
#include "engine/jobs/admission.h"
#include "engine/limits.h"
#include "engine/scheduler.h"

namespace cuzk {

// A caller who waits for an answer. It must not be destroyed during an update, since destroying
// `on_stop` waits for a callback that may itself be waiting for the lock.
template <class T>
struct Waiter {
  explicit Waiter(Reply<T> its_reply) : reply(std::move(its_reply)) {}

  const Reply<T> reply;
  std::optional<std::stop_callback<std::function<void()>>> on_stop;
};

class Hub {
 public:
  // Hands out the Scheduler's actions, and returns whether there were any. It runs in an update.
  using Dispatch = std::function<bool()>;

  Hub(std::vector<std::unique_ptr<Backend>> backends, ThreadPool& its_pool, Subscriber subscriber,
      const EngineLimits& limits, const Clock& its_clock, Dispatch dispatch);

  // Makes an update. `news` runs under the lock and tells the Scheduler what has happened. It must
  // be quick, and may throw only before it has changed anything.
  void update(const std::function<void()>& news);
  // Runs `body` under the lock, and hands out no actions. It must not change the Scheduler.
  template <class Body>
  auto peek(const Body& body) {
    const std::lock_guard lock(mutex_);
    return body();
  }
  // Blocks until no job is left and every answer has been given. Returns false if the deadline came
  // first.
  bool wait_until_idle(std::optional<Milliseconds> deadline);

  // Makes an update with `news` when `stop` is requested. Do not call it during an update.
  template <class T>
  void on_stop(Waiter<T>& waiter, const std::stop_token& stop, std::function<void()> news) {
    // The update works on a copy, since it may destroy the waiter and with it this callback.
    waiter.on_stop.emplace(stop, [this, news = std::move(news)] { update(std::function(news)); });
  }
  // Returns a callback for a call into that device, which makes an update with `news`. The callback
  // does nothing if the device is retired by then, and retires it after a kDevice error.
  Device::Done device_news(size_t device, Device::Done news);

  // Call this during an update. The same thread runs and destroys `work` once the lock is released.
  void later(std::function<void()> work) { later_.push_back(std::move(work)); }
  template <class T>
  void answer(std::shared_ptr<Waiter<T>> waiter, std::type_identity_t<Outcome<T>> outcome) {
    later([waiter = std::move(waiter), outcome = std::move(outcome)] { waiter->reply(outcome); });
  }

  ThreadPool& pool;
  const Clock& clock;
  const Stopwatch since_start{};
  EventQueue events;
  Admission admission;
  const std::vector<std::unique_ptr<Device>> devices;
  Scheduler scheduler;  // It may be used only during an update or a peek.

 private:
  const Dispatch dispatch_;
  std::mutex mutex_;
  std::condition_variable became_idle_;
  std::vector<std::function<void()>> later_;
  // This many updates have released the lock and are still running their `later` work.
  size_t unfinished_updates_ = 0;
  std::atomic<uint64_t> witness_bytes_ = 0;
};

}  // namespace cuzk
