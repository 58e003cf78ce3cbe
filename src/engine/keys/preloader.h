// Loads keys ahead of their jobs, and again after a fault.
#pragma once

#include "engine/jobs/job_runner.h"

namespace cuzk {

// It blocks while a key loads, so it belongs on a thread of its own.
class Preloader {
 public:
  // A key that failed is tried again after twenty times as long as it took to fail, within these
  // bounds.
  static constexpr std::chrono::minutes kLeastPause{1};
  static constexpr std::chrono::minutes kLongestPause{10};

  struct Wish {
    CircuitId id;
    // A key that is not required is passed over while its files are not there.
    bool is_required = true;
    bool warms_up = false;
  };

  // Returns the resident keys of every size, each of which is required only if it is listed.
  static std::vector<Wish> resident_keys(std::span<const CircuitId> listed, bool warms_up);
  static std::vector<Wish> other_keys(std::span<const CircuitId> listed);

  Preloader(Hub& hub, KeyFolder& folder, KeyLoader& keys, JobRunner& jobs)
      : hub_(hub), folder_(folder), keys_(keys), jobs_(jobs) {}

  // Loads the keys that are due. Call it about once a second. A key that is downloading is left for
  // a later call. A key is tried again when its files change, or a job has found a fault in it.
  void poll(const std::vector<Wish>& wishes, const std::stop_token& stop);

 private:
  struct Try {
    KeyStamp stamp;
    size_t discards = 0;
    std::string failure;  // It is empty if the load succeeded.
    Milliseconds again_at{};
  };

  bool is_due(CircuitId id, const KeyStamp& stamp) const;
  void load(const Wish& wish, const KeyStamp& stamp, const std::stop_token& stop);
  // Proves a sample, so that the first real job finds the device's code loaded and its buffers
  // made.
  void warm_up(CircuitId id, const std::stop_token& stop);
  void report(CircuitId id, const std::string& failure);

  Hub& hub_;
  KeyFolder& folder_;
  KeyLoader& keys_;
  JobRunner& jobs_;
  std::map<CircuitId, Try> tried_;
};

}  // namespace cuzk
