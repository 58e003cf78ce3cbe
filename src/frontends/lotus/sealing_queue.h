// Takes sealing calls, proves them and returns their results to the miners.
//
// A miner redoes a sector after its third failed proof, so only a bad input fails here. Every other
// trouble makes the call wait. A call waits on disk and holds no memory.
#pragma once

#include <condition_variable>
#include <list>

#include "frontends/lotus/call_store.h"
#include "frontends/lotus/miner_link.h"
#include "observe/activity.h"

namespace cuzk {
class Engine;
struct Health;
}  // namespace cuzk

namespace cuzk::lotus {

// Gives the name that a call has in the log and on the page.
std::string job_name_of(const CallId& id);
// Gives what the page lists if the call is refused or abandoned, except for the cause.
ActivityView::LostCall lost_call_of(const CallId& id);

// A call in the queue.
struct QueuedCall {
  StoredCall call;
  bool is_taken = false;  // Only the thread that has taken it may change the call or remove it.
  bool runs_alone = false;
  bool has_warned_of_no_owner = false;
  size_t failures = 0;  // This counts failed proofs, and failed returns once there is a result.
  Stopwatch since_failure;
  Milliseconds pause{};
};

// Gives the oldest call that may be proved now, or else the list's end. One `health` judges every
// call, so that a later call does not go first when its circuit becomes provable meanwhile.
std::list<QueuedCall>::iterator next_to_prove(std::list<QueuedCall>& entries, const Health& health);

// Any number of threads may use it.
class SealingQueue {
 public:
  // Resumes the calls that are in the store, and proves at most `jobs` at a time. The engine, the
  // activity and the miners must outlive it.
  SealingQueue(CallStore store, Engine& engine, Activity& activity,
               const std::list<MinerLink>& miners, size_t jobs, const Timing& timing);
  SealingQueue(const SealingQueue&) = delete;
  SealingQueue& operator=(const SealingQueue&) = delete;
  // Cancels the running proofs and gives the miners a moment to take the finished ones. The other
  // calls stay in the store.
  ~SealingQueue();

  const CallStore& store() const { return store_; }
  // Takes a call that has just been saved in the store, and gives its id.
  CallId add(const StoredCall& call);

  // Notes why a call that is arriving waits for the disk, or that it no longer does.
  void set_disk_problem(const void* call, const std::optional<Error>& problem);
  // Gives why a call is waiting for the disk, if one is.
  std::optional<std::string> disk_problem() const;
  void add_counts(const MinerLink& miner, MinerStatus& status) const;

 private:
  using Entries = std::list<QueuedCall>;

  // Waits until `choose` gives an entry, and takes that. Gives nothing if stopped.
  std::optional<Entries::iterator> take(const std::function<Entries::iterator()>& choose,
                                        const std::stop_token& stop);
  void put_back(QueuedCall& entry, StoredCall call, bool has_failed);
  // These three need the lock.
  void warn_of_results_without_owner();
  Entries::iterator next_to_return(const MinerLink& miner);
  const MinerLink* owner_of(const StoredCall& call) const;

  void prove(QueuedCall& entry, const std::stop_token& stop);
  CallResult result_of(const StoredCall& call, bool is_patient, const std::stop_token& stop);
  // Lists a call that never becomes a job as refused, and gives its result back.
  CallResult refusal(const CallId& id, CallResult result) const;
  void give_back(Entries::iterator entry, const MinerLink& miner, const std::stop_token& stop);

  const CallStore store_;
  Engine& engine_;
  Activity& activity_;
  const std::list<MinerLink>& miners_;
  const Timing timing_;

  mutable std::mutex mutex_;
  std::condition_variable_any changed_;
  Entries entries_;  // The oldest comes first.
  std::map<const void*, std::string> disk_problems_;
  std::vector<std::jthread> couriers_;
  std::vector<std::jthread> provers_;
};

}  // namespace cuzk::lotus
