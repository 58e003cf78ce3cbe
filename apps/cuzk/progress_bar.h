#pragma once

#include <unistd.h>

#include <iomanip>
#include <iostream>
#include <optional>

#include "base/error.h"

namespace cuzk {

// Shows progress on standard error. On a terminal the bar is redrawn in place. Elsewhere a line is
// printed for each tenth of the work.
class ProgressBar {
 public:
  ~ProgressBar() {
    if (terminal_ && shown_) std::cerr << '\n';
  }

  void operator()(uint64_t done, uint64_t total) {
    constexpr uint64_t kWidth = 40;
    const uint64_t percent = done * 100 / total;
    const uint64_t step = terminal_ ? percent : percent / 10;
    if (shown_ == step) return;
    shown_ = step;
    std::string bar(percent * kWidth / 100, '#');
    bar.resize(kWidth, '.');
    std::cerr << concat(terminal_ ? "\r[" : "[", bar, "] ", std::setw(3), percent, "%",
                        terminal_ ? "" : "\n");
  }

 private:
  bool terminal_ = isatty(STDERR_FILENO) != 0;
  std::optional<uint64_t> shown_;
};

}  // namespace cuzk
