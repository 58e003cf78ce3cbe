// What the engine's parts share: the one lock, the Scheduler that it guards, and the devices.
//
// The engine has no thread that runs it. Whichever thread has news takes a *step*: it takes the
// lock, tells the Scheduler, and hands out the actions that follow. So a device's thread that ends
// one task has the next before it lets go.
#pragma once

#include "base/outcome.h"
#include "base/thread_pool.h"
#include "engine/devices/device.h"
#include "engine/event_queue.h"
#include "engine/jobs/admission.h"
#include "engine/limits.h"
#include "engine/scheduler.h"

namespace cuzk {

// A caller who waits for an answer. It must not be destroyed during a step, since destroying
// `on_stop` waits for a callback that may itself be waiting for the lock.
template <class T>
struct Waiter {
  explicit Waiter(Reply<T> its_reply) : reply(std::move(its_reply)) {}

  const Reply<T> reply;
  std::optional<std::stop_callback<std::function<void()>>> on_stop;
};

class Hub {
 public:
  // Hands out the Scheduler's actions, and returns whether there were any. It runs during a step.
  using Dispatch = std::function<bool()>;

  Hub(std::vector<std::unique_ptr<Backend>> backends, ThreadPool& its_pool, Subscriber subscriber,
      const EngineLimits& limits, const Clock& its_clock, Dispatch dispatch);

  // Runs `news` under the lock. It must be quick, and may throw only before it changes anything.
  void update(const std::function<void()>& news);
  // Like `step`, for a body that changes nothing that the Scheduler knows.
  template <class Body>
  auto peek(const Body& body) {
    const std::lock_guard lock(mutex_);
    return body();
  }
  // Blocks until no job is left and every answer has been given. False if the deadline came first.
  bool wait_until_idle(std::optional<Milliseconds> deadline);

  // Takes a step with `news` when `stop` is requested. Call it outside any step.
  template <class T>
  void on_stop(Waiter<T>& waiter, const std::stop_token& stop, std::function<void()> news) {
    // The step works on a copy, since it may destroy the waiter and with it this callback.
    waiter.on_stop.emplace(stop, [this, news = std::move(news)] { update(std::function(news)); });
  }
  // A Done that takes a step with `news`, unless the device is retired or the failure retires it.
  Device::Done device_news(size_t device, Device::Done news);

  // During a step: runs `work`, and destroys it, on this thread once the lock is released.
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
  Scheduler scheduler;  // Only during a step or a peek.

 private:
  const Dispatch dispatch_;
  std::mutex mutex_;
  std::condition_variable became_idle_;
  std::vector<std::function<void()>> later_;
  size_t unfinished_updates_ = 0;  // Those that have released the lock and still have work to run.
  std::atomic<uint64_t> witness_bytes_ = 0;
};

}  // namespace cuzk
