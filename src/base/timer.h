// Wall-clock time.
#pragma once

#include <chrono>
#include <cmath>
#include <cstdint>
#include <stop_token>

namespace cuzk {

using Milliseconds = std::chrono::duration<double, std::milli>;

inline uint64_t whole_ms(Milliseconds time) { return std::llround(time.count()); }

// Returns false if `stop` was requested before the time had passed.
bool sleep_for(Milliseconds time, const std::stop_token& stop);

class Stopwatch {
 public:
  Milliseconds elapsed() const { return std::chrono::steady_clock::now() - start_; }

  // The time since the start or the last lap.
  Milliseconds lap() {
    const auto previous = start_;
    start_ = std::chrono::steady_clock::now();
    return start_ - previous;
  }

 private:
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
};

}  // namespace cuzk
