// A clock that moves only when a test moves it.
#pragma once

#include <atomic>

#include "base/clock.h"

namespace cuzk {

class ManualClock : public Clock {
 public:
  void advance(Milliseconds time) {
    microseconds_ += std::chrono::ceil<std::chrono::microseconds>(time).count();
  }

  Milliseconds now() const override { return elapsed(); }
  std::filesystem::file_time_type date() const override { return first_date_ + elapsed(); }
  // Nothing wakes a sleeper when the clock is advanced, so sleepers look often.
  Milliseconds nap_before(Milliseconds deadline) const override {
    return Milliseconds(deadline > now() ? 2 : 0);
  }

 private:
  std::chrono::microseconds elapsed() const {
    return std::chrono::microseconds(microseconds_.load());
  }

  const std::filesystem::file_time_type first_date_ = Clock::date();
  std::atomic<int64_t> microseconds_ = 0;
};

}  // namespace cuzk
