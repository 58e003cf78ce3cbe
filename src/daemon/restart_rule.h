// When a daemon whose CPU stands in for the cards should exit, since only a restart tries them
// again.
#pragma once

#include <atomic>

#include "engine/events.h"

namespace cuzk {

// One thread notes events, and any may ask.
class RestartRule {
 public:
  // A card that is missing, or fails before it is given a job, would do so again at once.
  static constexpr std::chrono::minutes kLeastUptime{5};

  void note(const Event& event) {
    const auto* stage = std::get_if<StageStarted>(&event);
    if (stage != nullptr && stage->device && !has_no_card_) a_card_had_a_job_ = true;
    const auto* lost = std::get_if<DeviceLost>(&event);
    if (lost != nullptr && lost->devices_left == 0) has_no_card_ = true;
  }

  bool has_no_card() const { return has_no_card_; }
  // The daemon must be idle too.
  bool is_due(Milliseconds uptime) const {
    return has_no_card_ && (a_card_had_a_job_ || uptime >= kLeastUptime);
  }

 private:
  std::atomic<bool> has_no_card_ = false;
  std::atomic<bool> a_card_had_a_job_ = false;
};

}  // namespace cuzk
