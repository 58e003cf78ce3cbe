// The quotients that a job's task of sums computed while it waited for its points. Each is kept
// until the quotient's own task comes, which then has nothing left to compute.
#pragma once

#include <mutex>
#include <optional>
#include <utility>

#include "prover/blame.h"

namespace cuzk {

// Any thread may call it.
class EarlyQuotients {
 public:
  explicit EarlyQuotients(size_t partitions) : slots_(partitions) {}

  // Returns false if the quotient has been started before, by any task.
  bool claim(size_t partition) {
    const std::lock_guard lock(mutex_);
    return !std::exchange(slots_.at(partition).is_started, true);
  }

  // Gives up a claim whose quotient was not finished, so that a repeated task of sums can take it.
  void release(size_t partition) {
    const std::lock_guard lock(mutex_);
    Slot& slot = slots_.at(partition);
    slot.is_started = slot.was_asked_for;
  }

  void keep(size_t partition, const TaskShare& result) {
    const std::lock_guard lock(mutex_);
    Slot& slot = slots_.at(partition);
    if (!slot.was_asked_for) slot.result = result;
  }

  // The quotient's own task calls this. Only the first call can get a result, so a quotient that is
  // redone is always computed afresh.
  std::optional<TaskShare> take(size_t partition) {
    const std::lock_guard lock(mutex_);
    return std::exchange(slots_.at(partition), {true, true, std::nullopt}).result;
  }

 private:
  struct Slot {
    bool is_started = false;
    bool was_asked_for = false;
    std::optional<TaskShare> result;
  };

  std::mutex mutex_;
  std::vector<Slot> slots_;
};

}  // namespace cuzk
