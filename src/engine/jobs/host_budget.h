// The host memory that jobs may hold: their requests, and their witnesses.
#pragma once

#include <condition_variable>
#include <mutex>
#include <set>

#include "engine/devices/scheduler.h"

namespace cuzk {

// Jobs wait in three lines: sealing, WindowPoSt and WinningPoSt. The first of a line never waits
// while no job of that line has witnesses, so waiting requests cannot block all work, and sealing
// cannot block a PoSt. Sealing also leaves a share of the budget for them.
class HostBudget {
 public:
  // One job's share, which ends with it. It must not outlive the budget.
  class Share {
   public:
    // The request has arrived already, so it is counted at once.
    Share(HostBudget& budget, ProofKind kind, Rank rank, uint64_t request_bytes);
    Share(const Share&) = delete;
    Share& operator=(const Share&) = delete;
    ~Share();

    // Fails with kOutOfMemory, and the size needed, if the budget could never hold that much more.
    void check_room(uint64_t witness_bytes) const;
    // Waits for room. Fails with kCancelled if stopped.
    void add_witnesses(uint64_t bytes, const std::stop_token& stop);
    void drop_witnesses();

   private:
    HostBudget& budget_;
    size_t line_;
    Rank rank_;
    uint64_t request_bytes_;
    std::optional<uint64_t> witness_bytes_;
  };

  explicit HostBudget(uint64_t total) : total_(total) {}

  uint64_t total() const { return total_; }
  uint64_t used() {
    const std::lock_guard lock(mutex_);
    return used_;
  }

 private:
  struct Line {
    std::set<Rank> waiting;
    size_t with_witnesses = 0;
  };

  uint64_t limit_of(size_t line) const;

  const uint64_t total_;
  std::mutex mutex_;
  std::condition_variable_any changed_;
  uint64_t used_ = 0;
  std::array<Line, 3> lines_;
};

}  // namespace cuzk
