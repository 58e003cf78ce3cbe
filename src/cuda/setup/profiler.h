// Keeps a card's profile. Another program on the card can only make a measurement look worse, so
// the card is measured again from time to time, and each rate is the best that has been seen.
#pragma once

#include <mutex>
#include <optional>

#include "cuda/runtime/profile.h"

namespace cuzk::gpu {

// Any thread may call it.
class Profiler {
 public:
  // A profile that is less than this much faster is not worth choosing plans again for.
  static constexpr double kClearlyFaster = 1.1;

  Profiler(const CardProfile& nominal, Milliseconds measure_every)
      : measure_every_(measure_every), profile_(nominal) {}

  // The nominal one until the first measurement.
  CardProfile profile() const {
    const std::lock_guard lock(mutex_);
    return profile_;
  }

  std::string description() const {
    const std::lock_guard lock(mutex_);
    return describe(profile_) + (since_measured_ ? " (measured)" : " (the maker's figures)");
  }

  bool is_due() const {
    const std::lock_guard lock(mutex_);
    return !since_measured_ || since_measured_->elapsed() >= measure_every_;
  }

  // Returns whether the profile has changed.
  bool record(const CardProfile& measured) {
    const std::lock_guard lock(mutex_);
    bool changes = !since_measured_;
    if (changes) best_ = measured;
    since_measured_.emplace();
    for (const auto rate : kCardRates) {
      best_.*rate = std::max(best_.*rate, measured.*rate);
      changes = changes || best_.*rate > kClearlyFaster * profile_.*rate;
    }
    if (changes) profile_ = best_;
    return changes;
  }

 private:
  const Milliseconds measure_every_;
  mutable std::mutex mutex_;
  CardProfile profile_;
  CardProfile best_;
  std::optional<Stopwatch> since_measured_;
};

}  // namespace cuzk::gpu
