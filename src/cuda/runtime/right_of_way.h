// Lets one task have a card or its link to itself: other threads add no work while it runs.
#pragma once

#include <chrono>
#include <condition_variable>
#include <mutex>

namespace cuzk::gpu {

class RightOfWay {
 public:
  // That task holds this while it runs. Only one thread at a time may.
  class Hold {
   public:
    explicit Hold(RightOfWay& way) : way_(way) { way_.hold_until(Clock::time_point::max()); }
    Hold(const Hold&) = delete;
    Hold& operator=(const Hold&) = delete;
    ~Hold() { way_.hold_until(Clock::now() + way_.linger_); }

   private:
    RightOfWay& way_;
  };

  // Each hold lasts `linger` longer, for a holder that often comes back at once.
  explicit RightOfWay(std::chrono::milliseconds linger = {}) : linger_(linger) {}

  void wait() const {
    std::unique_lock lock(mutex_);
    for (auto now = Clock::now(); now < held_until_; now = Clock::now()) {
      changed_.wait_until(lock, std::min(held_until_, now + std::chrono::hours(1)));
    }
  }

 private:
  using Clock = std::chrono::steady_clock;

  void hold_until(Clock::time_point end) {
    const std::lock_guard lock(mutex_);
    held_until_ = end;
    changed_.notify_all();
  }

  const std::chrono::milliseconds linger_;
  mutable std::mutex mutex_;
  mutable std::condition_variable changed_;
  Clock::time_point held_until_;
};

}  // namespace cuzk::gpu
