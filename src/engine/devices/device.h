// One backend, its threads and its loaded keys. Every call into the card runs on those threads and
// under one watchdog, so a card that hangs holds up nobody else.
#pragma once

#include <list>
#include <set>

#include "base/clock.h"
#include "engine/crew.h"
#include "groth16/keys/key_file.h"

namespace cuzk {

// Any thread may call it, and only `close` blocks.
class Device {
 public:
  // Starting, loading and freeing get at least this long, however short the limit for a task is.
  static constexpr std::chrono::seconds kLeastSetupLimit{60};

  // It is called on one of the device's threads when a call into the card has returned.
  using Done = std::function<void(const std::optional<Error>& failure)>;
  // If neither is set, the key is loaded.
  using LoadDone = std::function<void(const std::optional<Error>& failure,
                                      const std::optional<NoRoom>& no_room)>;
  using TaskBody = std::function<void(Backend& backend, const LoadedKey& key)>;

  // A `stall_limit` of zero means no limit.
  Device(std::unique_ptr<Backend> backend, const Clock& clock, Milliseconds stall_limit);

  const std::string& name() const { return name_; }
  bool has_urgent_lane() const { return urgent_.has_value(); }
  bool prefers_outline(const Circuit& circuit) const { return backend_->prefers_outline(circuit); }
  // It is zero unless the backend is a TimeEstimator. The device must have started.
  Milliseconds proof_time(const Circuit& circuit) const;

  void start(Done done);
  void tune(Done done);
  // With `could_make_room`, there is no room if the backend would rather have an idle key freed.
  void load(CircuitId id, const KeyFile& file, bool could_make_room, LoadDone done);
  void free(CircuitId id, Done done);
  // The key must be loaded, and the lane free.
  void run(Lane lane, CircuitId id, TaskBody task, Done done);

  // Returns true when only urgent tasks have run, and no key has been loaded, for the backend's
  // `idle_release`. After that it returns false until there has been more work.
  bool is_due_to_rest();
  // As Backend::rest, but it does nothing if work has come since `is_due_to_rest`.
  void rest(std::shared_ptr<const KeyFile> keeps_room_for, Done done);

  // This is the watchdog. It says which call has hung, if one has, and must be asked often.
  std::optional<std::string> find_stall();
  // Returns how long the lane's task has been running, or zero.
  Milliseconds task_time(Lane lane) const;

  // Returns the loaded keys for which the device has a side lane. It does not call the card.
  std::set<CircuitId> side_lane_keys() const;
  // Asking a hung card would block, so these two return the figures from the last refresh.
  DeviceReport report() const;
  Residence residence(CircuitId id) const;
  // Asks the card for new figures, in the background. Starting, loading and freeing do so too.
  void refresh();

  // Stops the loads, without waiting for them.
  void abandon() const { stop_.request_stop(); }
  // Does the same, and frees the keys once no call is left. Their host memory may be needed by the
  // other cards or by the CPU. A card that hangs keeps them. No task may be run after this.
  void retire();
  // Waits for every call, even one that has hung.
  void close();

 private:
  struct CardCall {
    const char* what;
    std::optional<Lane> lane;  // It is set only for a task.
    Milliseconds start;
    Milliseconds last_progress;
  };

  void call(Crew& crew, const char* what, std::optional<Lane> lane, std::function<void()> body,
            Done done);
  void ask_the_card();
  // It needs `mutex_`.
  void free_keys_if_retired();

  const std::unique_ptr<Backend> backend_;
  const std::string name_;
  const Clock& clock_;
  const Milliseconds stall_limit_;
  const std::shared_ptr<ReadCounts> reads_ = std::make_shared<ReadCounts>();
  const std::stop_source stop_;

  // It is held while a key is asked for its residence, so that it is not freed meanwhile.
  std::mutex asking_mutex_;
  // This guards what follows. It is never held during a call into the card.
  mutable std::mutex mutex_;
  std::list<CardCall> calls_;    // The oldest is first.
  size_t unfinished_calls_ = 0;  // This also counts those that wait for a thread.
  bool is_retired_ = false;
  uint64_t reads_seen_ = 0;
  std::map<CircuitId, std::unique_ptr<LoadedKey>> keys_;
  std::map<CircuitId, Residence> residences_;
  DeviceReport report_;
  bool is_refreshing_ = false;
  std::optional<Milliseconds> idle_release_;
  // The last task or load ended at this time. It is empty if there has been none since the last
  // rest.
  std::optional<Milliseconds> last_work_;

  Crew main_;
  Crew side_;
  std::optional<Crew> urgent_;
  Crew chores_;  // It runs loads, frees and refreshes, each on a thread of its own.
};

}  // namespace cuzk
