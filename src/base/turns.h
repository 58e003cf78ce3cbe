// A lock that threads get in the order in which they asked. A stop token can end the wait.
#pragma once

#include <condition_variable>
#include <list>
#include <memory>
#include <mutex>

#include "base/error.h"

namespace cuzk {

class Turns {
 public:
  using Turn = std::unique_ptr<Turns, void (*)(Turns*)>;

  static Turn none() { return {nullptr, nullptr}; }

  // Fails with kCancelled if stopped.
  Turn take(const std::stop_token& stop) {
    std::unique_lock lock(mutex_);
    const auto place = line_.insert(line_.end(), true);
    if (moved_.wait(lock, stop, [&] { return place == line_.begin(); })) return {this, leave};
    line_.erase(place);
    fail(ErrorCode::kCancelled, "cancelled");
  }

  // Returns an empty Turn if it would have to wait.
  Turn try_take() {
    const std::lock_guard lock(mutex_);
    if (!line_.empty()) return none();
    line_.push_back(true);
    return {this, leave};
  }

 private:
  static void leave(Turns* turns) {
    const std::lock_guard lock(turns->mutex_);
    turns->line_.pop_front();
    turns->moved_.notify_all();
  }

  std::mutex mutex_;
  std::condition_variable_any moved_;
  std::list<bool> line_;
};

}  // namespace cuzk
