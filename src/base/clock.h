// The source of time for code that tests must be able to run without waiting.
#pragma once

#include <algorithm>
#include <filesystem>

#include "base/timer.h"

namespace cuzk {

// This class is the machine's clock. A test overrides it. Any thread may call it.
class Clock {
 public:
  virtual ~Clock() = default;

  static const Clock& real() {
    static const Clock clock{};
    return clock;
  }

  // The time since an arbitrary moment. It never goes back.
  virtual Milliseconds now() const { return std::chrono::steady_clock::now().time_since_epoch(); }
  // The date, for comparing with a file's modification time.
  virtual std::filesystem::file_time_type date() const {
    return std::filesystem::file_time_type::clock::now();
  }
  // How long a thread that waits for `deadline` may sleep before it must call now() again.
  virtual Milliseconds nap_before(Milliseconds deadline) const {
    return std::clamp<Milliseconds>(deadline - now(), {}, std::chrono::hours(1));
  }

  // Returns false if `stop` was requested before the time had passed.
  bool sleep_until(Milliseconds deadline, const std::stop_token& stop) const {
    while (now() < deadline && sleep_for(nap_before(deadline), stop)) {
    }
    return !stop.stop_requested();
  }
  // Polls a condition that nothing announces. Returns whether it came true before `deadline`.
  template <class Condition>
  bool wait_until(Milliseconds deadline, const Condition& is_done) const {
    while (!is_done()) {
      if (now() >= deadline) return false;
      sleep_for(std::min<Milliseconds>(nap_before(deadline), std::chrono::milliseconds(20)), {});
    }
    return true;
  }
};

}  // namespace cuzk
