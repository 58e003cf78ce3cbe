// Writes lines to a descriptor on a thread of its own, so that a reader that has stopped reading
// holds up nobody.
#pragma once

#include <atomic>
#include <condition_variable>
#include <deque>
#include <mutex>
#include <string>
#include <thread>

#include "base/timer.h"

namespace cuzk {

// Any number of threads may use it. The destructor waits for a write in progress.
class LineQueue {
 public:
  LineQueue(int descriptor, size_t most_bytes);

  // Never waits. `lines` ends with a newline, and is dropped whole if the queue has no room for it.
  void push(std::string lines);
  // Waits until every line is written, for at most `limit`. Returns false if some are left.
  bool flush(Milliseconds limit);

  // Returns how many lines found no room, or were refused by the descriptor.
  uint64_t dropped() const { return dropped_; }

 private:
  void write_until(const std::stop_token& stop);
  void drop(std::string_view lines);

  const int descriptor_;
  const size_t most_bytes_;
  std::mutex mutex_;
  std::condition_variable_any changed_;
  std::deque<std::string> queue_;
  size_t bytes_ = 0;  // It counts the queue and the write in progress.
  std::atomic<uint64_t> dropped_ = 0;
  std::jthread writer_;
};

}  // namespace cuzk
