// Wall-clock time.
#pragma once

#include <chrono>

namespace cuzk {

using Milliseconds = std::chrono::duration<double, std::milli>;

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
