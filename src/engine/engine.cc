#include "engine/engine.h"

#include <sys/resource.h>

#include "engine/keys/preloader.h"
#include "filecoin/published_keys.h"

namespace cuzk {
namespace {

// How often the watchdogs are asked and timeouts are noticed, unless the stall limit is shorter.
constexpr Milliseconds kWatchPeriod{50};
// How often the key folder is looked at, and the cards are asked for their figures.
constexpr std::chrono::seconds kLookPeriod{1};

}  // namespace

class Engine::Parts {
 public:
  Parts(KeyOptions options, std::vector<std::unique_ptr<Backend>> backends, ThreadPool& pool,
        Subscriber subscriber, const EngineLimits& its_limits, const Clock& clock)
      : limits(its_limits),
        hub(std::move(backends), pool, std::move(subscriber), limits, clock,
            [this] { return dispatch(); }),
        folder(std::move(options), clock) {
    keys.scan_folder();  // Its first update also starts the devices.
    threads_.emplace_back([this, start = clock.now()] { watch(start); });
    threads_.emplace_back([this] {
      while (pause(kLookPeriod, closing_.get_token())) keys.scan_folder();
    });
    if (!folder.options().checks_contents) return;
    threads_.emplace_back([this] {
      // On Linux this lowers the priority of the calling thread alone. It may fail without harm.
      setpriority(PRIO_PROCESS, 0, PRIO_MAX);
      while (pause(kLookPeriod, closing_.get_token())) keys.check_contents(closing_.get_token());
    });
  }

  // Threads call into all the parts, so every thread ends before any part is destroyed.
  void close() {
    drain({});
    keys.close();
    closing_.request_stop();
    threads_.clear();
    for (const auto& device : hub.devices) device->abandon();
    for (const auto& device : hub.devices) device->close();
    jobs.close();
    hub.wait_until_idle(std::nullopt);
  }

  void begin_stopping() {
    preloading_.request_stop();
    hub.update([this] { hub.scheduler.begin_stopping(); });
  }

  void drain(Milliseconds grace) {
    begin_stopping();
    hub.wait_until_idle(hub.clock.now() + grace);
    hub.update([this] { hub.scheduler.close(Error(ErrorCode::kStopping, kEndOfGrace)); });
    hub.wait_until_idle(std::nullopt);
    hub.events.flush(std::chrono::seconds(1));
  }

  // The resident keys have a thread of their own, so that a long load never delays their reloading.
  void keep_loaded(const std::vector<CircuitId>& listed, bool warms_up,
                   const std::function<void()>& on_ready) {
    hub.update([&] {
      preloaded = listed;
      hub.scheduler.hold_tuning();
    });
    threads_.emplace_back([=, this] {
      std::jthread others;
      keep([&](auto now_listed) { return Preloader::resident_keys(now_listed, warms_up); },
           [&] {
             hub.update([this] { hub.scheduler.release_tuning(); });
             others =
                 std::jthread([&] { keep(Preloader::other_keys, [&] { announce(on_ready); }); });
           });
    });
  }

  // Call this during a peek.
  Health health() const {
    Health health;
    health.devices_in_service =
        std::ranges::count_if(hub.scheduler.devices(), &DeviceState::is_a_working_card);
    if (std::ranges::any_of(kProofKinds,
                            [this](ProofKind kind) { return hub.scheduler.falls_back(kind); })) {
      health.fallback_cause = hub.scheduler.last_loss();
    }
    for (const PublishedKey& key : published_keys()) {
      CircuitHealth& circuit = health.circuits[key.id] = keys.health_of(key.id);
      const uint64_t bytes = hub.scheduler.keys().witness_bytes(key.id);
      if (const auto lack = lack_of_host_memory(key.id.kind, bytes, limits.host_bytes)) {
        circuit.lack_of_memory = lack->what();
      }
    }
    return health;
  }

  const EngineLimits limits;
  std::vector<CircuitId> preloaded;  // The hub's lock guards it.
  Hub hub;
  KeyFolder folder;
  KeyLoader keys{hub, folder};
  JobBoard board{hub, limits.board};
  JobRunner jobs{hub, keys, board, limits.holds_requests};

 private:
  bool dispatch() {
    std::vector<Action> actions = hub.scheduler.take_actions();
    for (Action& action : actions) std::visit([this](auto& one) { perform(one); }, action);
    return keys.answer_waiters() || !actions.empty();
  }

  template <class Kind>
  void perform(Kind& action) {
    if constexpr (std::is_same_v<Kind, action::Tell>) {
      hub.events.push(std::move(action.event));
    } else if constexpr (requires { action.job; }) {
      jobs.perform(action);
    } else if constexpr (requires { action.circuit; }) {
      keys.perform(action);
    } else {
      perform_on(*hub.devices[action.device], action);
    }
  }

  void perform_on(Device& device, const action::StartDevice& action) {
    const size_t index = action.device;
    device.start(hub.device_news(index, [this, index](const std::optional<Error>& failure) {
      if (!failure) return hub.scheduler.device_started(index, hub.devices[index]->name());
      if (failure->code() == ErrorCode::kOutOfMemory) {
        return hub.scheduler.device_is_full(index, failure->what());
      }
      hub.scheduler.retire(index, failure->what());
    }));
  }

  // A device that could not measure itself, say for lack of room, can still prove.
  void perform_on(Device& device, const action::TuneDevice& action) {
    device.tune(hub.device_news(action.device, [this, action](const std::optional<Error>&) {
      hub.scheduler.device_tuned(action.device);
    }));
  }

  void perform_on(Device& device, const action::RetireDevice& /*action*/) {
    hub.later([&device] { device.retire(); });
  }

  // Sleeps by the engine's clock. Returns false if it was stopped before the time had passed.
  bool pause(Milliseconds time, const std::stop_token& stop) const {
    return hub.clock.sleep_until(hub.clock.now() + time, stop);
  }

  // The body of the watcher's thread. It ticks the Scheduler, asks the watchdogs and ends overdue
  // waits. Its periods count from the engine's `start`, however late the thread begins to run.
  void watch(Milliseconds start) {
    const Milliseconds period =
        limits.stall.count() > 0 ? std::min(limits.stall, kWatchPeriod) : kWatchPeriod;
    Milliseconds next_tick = start + Scheduler::kTick;
    Milliseconds next_refresh = start + kLookPeriod;
    while (sleep_for(hub.clock.nap_before(hub.clock.now() + period), closing_.get_token())) {
      hub.update([&] {
        const Milliseconds now = hub.clock.now();
        if (now >= next_tick) {
          hub.scheduler.tick();
          next_tick = now + Scheduler::kTick;
        }
        const bool refreshes = now >= next_refresh;
        if (refreshes) next_refresh = now + kLookPeriod;
        for (size_t index = 0; index < hub.devices.size(); ++index) watch_device(index, refreshes);
        board.expire();
        keys.note_whether_disk_is_wanted();
      });
    }
  }

  void watch_device(size_t index, bool refreshes) {
    const DeviceState& state = hub.scheduler.devices()[index];
    Device& device = *hub.devices[index];
    if (state.phase == DeviceState::Phase::kRetired) return;
    if (const auto stall = device.find_stall()) return hub.scheduler.retire(index, *stall);
    if (refreshes && state.is_in_service()) device.refresh();
    hub.scheduler.set_side_lane_keys(index, device.side_lane_keys());
    if (!state.is_busy() && device.is_due_to_rest()) keys.rest(index);
    for (const Lane lane : kLanes) {
      if (!state.in(lane)) continue;
      // A slow task moves only if a longer stall limit is set. Otherwise nothing would ever retire
      // the device that it leaves behind.
      const Milliseconds patience = class_of(state.in(lane)->circuit.kind).patience;
      if (patience.count() > 0 && patience < limits.stall && device.task_time(lane) >= patience) {
        hub.scheduler.task_is_slow(index, lane);
      }
    }
  }

  // `wishes_for` picks this thread's keys, given those that are listed now.
  void keep(
      const std::function<std::vector<Preloader::Wish>(std::span<const CircuitId>)>& wishes_for,
      const std::function<void()>& after_first_poll) {
    const std::stop_token stop = preloading_.get_token();
    Preloader preloader(hub, folder, keys, jobs);
    const auto poll = [&] {
      preloader.poll(wishes_for(hub.peek([this] { return preloaded; })), stop);
    };
    poll();
    if (stop.stop_requested()) return;
    after_first_poll();
    while (pause(kLookPeriod, stop)) poll();
  }

  // Waits until a device has had its first try at starting, and the log has caught up.
  void announce(const std::function<void()>& on_ready) {
    const auto has_tried = [this] {
      const std::vector<DeviceState>& devices = hub.scheduler.devices();
      return std::ranges::any_of(devices, &DeviceState::is_in_service) ||
             std::ranges::none_of(devices, [](const DeviceState& device) {
               return device.phase == DeviceState::Phase::kStarting;
             });
    };
    while (!hub.peek(has_tried)) {
      if (!sleep_for(std::chrono::milliseconds(5), preloading_.get_token())) return;
    }
    hub.events.flush(std::chrono::seconds(1));
    on_ready();
  }

  const std::stop_source preloading_;
  const std::stop_source closing_;
  std::vector<std::jthread> threads_;
};

Engine::Engine(KeyOptions keys, std::vector<std::unique_ptr<Backend>> backends, ThreadPool& pool,
               Subscriber subscriber, const EngineLimits& limits, const Clock& clock)
    : parts_(std::make_unique<Parts>(std::move(keys), std::move(backends), pool,
                                     std::move(subscriber), limits, clock)) {}

// A reply may call the engine while it closes, so the pointer must stay valid until then.
Engine::~Engine() { parts_->close(); }

Admission& Engine::admission() { return parts_->hub.admission; }

Ticket Engine::submit(Submission submission, Admission::Grant grant) {
  return parts_->jobs.submit(std::move(submission), std::move(grant), {}, nullptr);
}

Ticket Engine::prove(Submission submission, Admission::Grant grant, const std::stop_token& stop,
                     Reply<JobResult> reply) {
  return parts_->jobs.submit(std::move(submission), std::move(grant), stop, std::move(reply));
}

void Engine::await(const std::string& handle, std::optional<Milliseconds> timeout,
                   const std::stop_token& stop, Reply<std::optional<JobResult>> reply) {
  parts_->board.await(handle, timeout, stop, std::move(reply));
}

bool Engine::cancel(const std::string& handle) { return parts_->board.cancel(handle); }

void Engine::preload(CircuitId id, const std::stop_token& stop, Reply<bool> reply) {
  parts_->keys.preload(id, stop, std::move(reply), /*waits_for_download=*/true);
}

void Engine::evict(CircuitId id, const std::stop_token& stop,
                   Reply<std::optional<uint64_t>> reply) {
  parts_->keys.evict(id, stop, std::move(reply));
}

void Engine::keep_loaded(const std::vector<CircuitId>& listed, bool warms_up,
                         const std::function<void()>& on_ready) {
  parts_->keep_loaded(listed, warms_up, on_ready);
}

void Engine::reconfigure(size_t queue_limit, std::vector<CircuitId> required,
                         std::vector<CircuitId> preloaded) {
  parts_->folder.set_required(std::move(required));
  parts_->hub.update([&] {
    parts_->hub.scheduler.set_queue_limit(queue_limit);
    parts_->preloaded = std::move(preloaded);
  });
}

void Engine::expect_end_within(Milliseconds time) {
  parts_->hub.update([&] { parts_->hub.scheduler.expect_end_within(time); });
}

void Engine::begin_stopping() { parts_->begin_stopping(); }

void Engine::drain(Milliseconds grace) { parts_->drain(grace); }

Health Engine::health() {
  return parts_->hub.peek([this] { return parts_->health(); });
}

EngineStatus Engine::status() {
  Hub& hub = parts_->hub;
  return hub.peek([&] {
    EngineStatus status{{},
                        parts_->keys.status(),
                        hub.scheduler.counts(),
                        hub.since_start.elapsed(),
                        hub.admission.granted_bytes() + hub.scheduler.witness_bytes(),
                        parts_->limits.host_bytes,
                        hub.admission.pending_asks(),
                        hub.events.dropped(),
                        parts_->health()};
    for (size_t index = 0; index < hub.devices.size(); ++index) {
      if (!hub.scheduler.devices()[index].is_a_working_card()) continue;
      const QueuedTask* task = nullptr;
      for (const Lane lane : kLanes) {
        if (task == nullptr) task = hub.scheduler.task_on(index, lane);
      }
      status.devices.push_back(
          {hub.devices[index]->report(), hub.devices[index]->name(),
           task != nullptr ? parts_->jobs.ticket_of(task->rank.job) : std::nullopt, index});
    }
    if (!status.devices.empty()) {
      status.host_bytes += status.devices[0].report.pinned_bytes;
      status.host_limit += status.devices[0].report.pinned_limit;
    }
    return status;
  });
}

JobCounts Engine::counts() {
  return parts_->hub.peek([this] { return parts_->hub.scheduler.counts(); });
}

bool Engine::flush_events(Milliseconds timeout) { return parts_->hub.events.flush(timeout); }

}  // namespace cuzk
