// Puts the steps of a test's threads in order, without fixed waits.
#pragma once

#include <condition_variable>
#include <mutex>
#include <stop_token>
#include <thread>

#include "base/error.h"

namespace cuzk {

// Shut at first, and open for ever once opened.
class Gate {
 public:
  void open() {
    const std::lock_guard lock(mutex_);
    open_ = true;
    opened_.notify_all();
  }

  // Fails with kCancelled if stopped. A test that would hang fails after a minute instead.
  void wait(const std::stop_token& stop = {}) {
    std::unique_lock lock(mutex_);
    if (opened_.wait_for(lock, stop, std::chrono::minutes(1), [this] { return open_; })) return;
    throw_if_stopped(stop);
    fail(ErrorCode::kInternal, "a gate never opened");
  }

 private:
  std::mutex mutex_;
  std::condition_variable_any opened_;
  bool open_ = false;
};

// Returns as soon as the condition holds. A test that would hang fails after a minute instead.
template <class Condition>
void eventually(const Condition& holds) {
  const auto end = std::chrono::steady_clock::now() + std::chrono::minutes(1);
  while (!holds()) {
    require(std::chrono::steady_clock::now() < end, ErrorCode::kInternal, "a condition never held");
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
}

}  // namespace cuzk
