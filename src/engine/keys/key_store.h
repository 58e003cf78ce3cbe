// Which keys are loaded, and on which devices. It is the part of the Scheduler that decides about
// keys, and like the rest it has no threads, locks or clock.
//
// A key is opened once, and each device then loads a copy at its own pace. Jobs can start as soon
// as one device has a copy, so a device that is slow, full or too small holds up no other.
#pragma once

#include <map>
#include <memory>
#include <span>

#include "engine/devices/device_state.h"

namespace cuzk {

// How much a key is needed. When a device has no room for a key, it frees one that has less demand.
enum class Demand : uint8_t {
  kIdle,
  kWaitedFor,  // A job that has not started waits for it, or a preload does.
  kInUse,      // A job that has started holds it.
  kWaitedForByDeadline,
  kInUseByDeadline,
};

struct EvictionCandidate {
  CircuitId circuit;
  Demand demand;
  uint64_t last_use;  // A higher number is a later use.
};

// This is the eviction policy. Of the keys with less demand than `needed`, it picks the one with
// least, and among those the one that has been unused for longest. A resident key is never chosen.
std::optional<CircuitId> choose_eviction(std::span<const EvictionCandidate> loaded, Demand needed);

class KeyStore {
  struct Key;
  struct EndLease {
    KeyStore* store;
    void operator()(Key* key) const;
  };

 public:
  // Other devices count on a load for this many ticks. After that its card may have hung, so they
  // make room for the key as if it were on no device.
  static constexpr uint64_t kTicksToCountOnALoad = 40;

  // A started job's hold on its key. While a lease exists the key's files stay open, so that all of
  // the job's tasks use the same ones. It must not outlive the store.
  using Lease = std::unique_ptr<Key, EndLease>;

  // The store reads the devices, and appends to the actions.
  KeyStore(const std::vector<DeviceState>& devices, std::vector<Action>& actions)
      : devices_(devices), actions_(actions) {}

  void set_has_waiting_jobs(CircuitId id, bool is_so) { key_of(id).has_waiting_jobs = is_so; }
  // While it is pinned, a key is loaded as if a job waited for it. A failure unpins it.
  void set_pinned(CircuitId id, bool is_so) { key_of(id).is_pinned = is_so; }
  // Counts as a use, for choosing which key to evict.
  void touch(CircuitId id) { key_of(id).last_use = ++uses_; }
  // The key must be usable.
  Lease lease(CircuitId id);
  // Unloads the key once its leases have ended. Jobs that have not started wait, and load it
  // afresh.
  void discard(CircuitId id);
  // Has one device load its copy afresh, provided that another can go on with the key meanwhile.
  // Returns whether that was so.
  bool renew(size_t device, CircuitId id);

  // These report the outcomes of actions. `witness_bytes` is what one job needs. With
  // `has_fallback`, a key that turns out to be damaged is opened again and fails no waiting job.
  void opened(CircuitId id, uint64_t witness_bytes, bool has_fallback);
  // The CPU is expected to take this long for one of the key's jobs. It is zero until it is set.
  void set_cpu_time(CircuitId id, Milliseconds time) { key_of(id).cpu_time = time; }
  Milliseconds cpu_time(CircuitId id) const { return keys_.at(id).cpu_time; }
  void is_downloading(CircuitId id);
  void cannot_open(CircuitId id, const Error& error);
  void loaded(size_t device, CircuitId id);
  // The device has no room for the key now. Another key may be freed, and it is asked again.
  void lacks_room(size_t device, CircuitId id, const std::string& why);
  // A load has failed. kOutOfMemory means that the device is too small.
  void refused(size_t device, CircuitId id, const Error& error);
  void freed(size_t device, CircuitId id);
  // A task found that another program has its memory. The copy gets no task until the next tick.
  void pause(size_t device, CircuitId id, const std::string& why);
  void task_ended(size_t device, CircuitId id);
  // Names the devices that have run out of memory for a task which is still queued.
  void set_outgrown(CircuitId id, const std::set<size_t>& devices);
  void forget_device(size_t device);
  // After a tick, whatever waits for a download or for room is tried again.
  void tick();

  // Opens, loads, frees and closes what is due. If keys have failed, it returns those
  // and does nothing else. `last_loss` is why a device was last retired, for the error messages.
  std::vector<action::KeyFailed> plan(const std::string& last_loss);

  // Returns an error if no device can run another task with this key. Its started jobs must then
  // fail.
  std::optional<Error> why_stranded(CircuitId id, const std::string& last_loss) const;
  // Whether new jobs may start with the key.
  bool is_usable(CircuitId id) const;
  bool can_run_on(size_t device, CircuitId id) const;
  // Whether the device has the key, or may yet get it.
  bool could_ever_run_on(size_t device, CircuitId id) const;
  size_t ready_copies(CircuitId id) const;
  // Whether it is being opened, or is open and on no device yet.
  bool is_loading(CircuitId id) const;
  // Whether a discarded key, or a copy of one, still holds memory.
  bool is_unloading(CircuitId id) const;
  // Whether a key that needs a tuned device is wanted.
  bool waits_for_tuning() const;
  size_t leases(CircuitId id) const;
  // It is zero until the key has been opened.
  uint64_t witness_bytes(CircuitId id) const {
    return keys_.contains(id) ? keys_.at(id).witness_bytes : 0;
  }

 private:
  enum class FileState : uint8_t { kClosed, kOpening, kOpen, kDiscarded };
  enum class CopyState : uint8_t {
    kAbsent,
    kLoading,
    kReady,
    kLoadingInVain,  // The key was closed meanwhile.
    kUnwanted,       // It is freed as soon as no task uses it.
    kFreeing,
  };

  // How a copy's last load or task went wrong.
  enum class Setback : uint8_t {
    kNone,
    kNoRoomToLoad,  // The load found the device full.
    kNoRoomToRun,   // The task found that another program has its memory.
    kRefused,       // The load failed. The device is not asked again until the key is opened again.
  };

  struct Copy {
    CopyState state = CopyState::kAbsent;
    Setback setback = Setback::kNone;
    bool is_owed = false;      // Every device gets a newly opened key, even if it is idle by then.
    bool is_paused = false;    // It gets no load or task until the next tick.
    bool has_told = false;     // An event has said that it waits for room.
    bool is_outgrown = false;  // A queued task needs more memory than the device has.
    uint64_t load_began = 0;   // Its last load began at this tick.
  };

  struct Key {
    FileState file = FileState::kClosed;
    bool has_waiting_jobs = false;
    bool is_pinned = false;
    size_t leases = 0;
    uint64_t last_use = 0;
    uint64_t witness_bytes = 0;
    Milliseconds cpu_time{};
    bool has_fallback = false;
    bool is_paused = false;  // It is downloading, and is looked at again after the next tick.
    bool has_told = false;   // An event has said that it is downloading, or waits for room.
    bool was_ready = false;  // A device had it when `plan` last ran.
    std::optional<Error> failure;
    bool is_damaged = false;  // The failure is the file's, so other devices need not try.
    std::vector<Copy> copies;
  };

  Key& key_of(CircuitId id);
  static Demand demand_of(CircuitId id, const Key& key);
  static size_t count(const Key& key, CopyState state);
  static bool has_working_copy(const Key& key);
  bool expects_a_copy(const Key& key) const;
  bool is_freeing_on(size_t device) const;
  std::optional<CircuitId> victim_on(size_t device, Demand needed) const;
  bool is_hopeless(CircuitId id, const Key& key) const;
  std::optional<action::KeyFailed> find_failure(CircuitId id, Key& key,
                                                const std::string& last_loss);
  Error no_device_error(CircuitId id, const std::string& last_loss) const;
  void plan_files(CircuitId id, Key& key);
  void plan_copies(size_t device);

  const std::vector<DeviceState>& devices_;
  std::vector<Action>& actions_;
  std::map<CircuitId, Key> keys_;  // It has every key that has ever been wanted.
  uint64_t uses_ = 0;
  uint64_t ticks_ = 0;
};

}  // namespace cuzk
