// Takes sealing calls, proves them and returns their results to the miners.
//
// A miner redoes a sector after its third failed proof, so only a bad input fails here. Every other
// trouble makes the call wait. A call waits on disk and holds no memory.
#pragma once

#include <list>

#include "frontends/lotus/call_store.h"
#include "frontends/lotus/miner_link.h"

namespace cuzk {
class Activity;
class Engine;
struct Health;
}  // namespace cuzk

namespace cuzk::lotus {

// Gives the name that a call has in the log and on the page.
std::string job_name_of(const CallId& id);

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
  // A 64 GiB call has about 55 MB.
  static constexpr uint64_t kMostInputBytes = uint64_t{128} << 20;
  static constexpr uint64_t kMostCrashes = 2;

  // Resumes the calls that are in the store, and proves at most `jobs` at a time. The engine, the
  // activity and the miners must outlive it.
  SealingQueue(CallStore store, Engine& engine, Activity& activity,
               const std::list<MinerLink>& miners, size_t jobs, const Timing& timing);
  SealingQueue(const SealingQueue&) = delete;
  SealingQueue& operator=(const SealingQueue&) = delete;
  // Cancels the running proofs and gives the miners a moment to take the finished ones. The other
  // calls stay in the store.
  ~SealingQueue();

  // Stores the request that `next` gives piece by piece, up to an empty one. If the disk fails, it
  // waits until the disk works. Fails only as `next` does, or with kCancelled if stopped.
  CallId accept(const SealingStart& start, const MinerLink& miner,
                const std::function<std::string_view()>& next, const std::stop_token& stop);

  // Gives why a call is waiting for the disk, if one is.
  std::optional<std::string> disk_problem() const;
  void add_counts(const MinerLink& miner, MinerStatus& status) const;

 private:
  using Entries = std::list<QueuedCall>;

  void write_patiently(const std::function<void()>& write, const std::stop_token& stop);
  // Waits until `choose` gives an entry, and takes that. Gives nothing if stopped.
  std::optional<Entries::iterator> take(const std::function<Entries::iterator()>& choose,
                                        const std::stop_token& stop);
  void put_back(QueuedCall& entry, StoredCall call, bool has_failed);
  // These three need the lock.
  void warn_of_results_without_owner();
  Entries::iterator next_to_return(const MinerLink& miner);
  const MinerLink* owner_of(const StoredCall& call) const;

  void prove(QueuedCall& entry, const std::stop_token& stop);
  CallResult result_of(const StoredCall& call, const std::stop_token& stop);
  // Gives the error for a call that never becomes a job, and lists the call as refused.
  CallResult refusal(const CallId& id, uint64_t code, const std::string& message) const;
  void give_back(Entries::iterator entry, const MinerLink& miner, const std::stop_token& stop);

  const CallStore store_;
  Engine& engine_;
  Activity& activity_;
  const std::list<MinerLink>& miners_;
  const Timing timing_;

  mutable std::mutex mutex_;
  std::condition_variable_any changed_;
  Entries entries_;  // The oldest comes first.
  std::list<std::string> disk_problems_;
  std::vector<std::jthread> couriers_;
  std::vector<std::jthread> provers_;
};

}  // namespace cuzk::lotus
