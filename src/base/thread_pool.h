// Parallel loops on a fixed set of threads.
#pragma once

#include <condition_variable>
#include <functional>
#include <list>
#include <mutex>
#include <thread>
#include <vector>

#include "base/range.h"

namespace cuzk {

// The caller of a loop works on it too, so loops may nest and every loop advances however busy
// the pool is. Pool threads take their next item from the oldest loop, urgent ones first.
class ThreadPool {
 public:
  // While an Urgency(true) exists, its thread's loops are urgent, and so are loops nested in them.
  class Urgency {
   public:
    explicit Urgency(bool urgent);
    Urgency(const Urgency&) = delete;
    Urgency& operator=(const Urgency&) = delete;
    ~Urgency();

   private:
    bool was_urgent_;
  };

  // `threads` counts a loop's caller; 0 means one for each core that the process may use.
  explicit ThreadPool(size_t threads = 0);

  size_t size() const { return workers_.size() + 1; }

  // Calls body(i) for every i below `count`. Once a call throws no more are started, and the
  // exception of the lowest i is rethrown: the same one whatever the number of threads.
  void for_each(size_t count, const std::function<void(size_t)>& body);
  // Likewise for consecutive pieces of [0, count), each of at most `step` indices.
  void for_ranges(size_t count, size_t step, const std::function<void(Range)>& body);
  // Likewise for a body so short that it is best run on many indices in a row.
  template <class Body>
  void for_each_index(size_t count, const Body& body) {
    for_ranges(count, size_t{1} << 14, [&](Range range) {
      for (size_t i = range.begin; i < range.end; ++i) body(i);
    });
  }

 private:
  struct Loop;
  void run_item(Loop& loop, std::unique_lock<std::mutex>& lock);

  std::mutex mutex_;
  std::condition_variable_any work_added_;
  std::list<Loop*> open_loops_;  // Those with items not yet started, in order.
  std::vector<std::jthread> workers_;
};

}  // namespace cuzk
