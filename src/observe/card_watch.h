// Reads each card's load, memory, temperature, power and throttling from NVML, the library that
// comes with NVIDIA's driver. A card that hangs can block NVML, so only this class's thread calls
// it.
#pragma once

#include <array>
#include <mutex>
#include <set>
#include <thread>

#include "observe/history/job_record.h"

namespace cuzk {

inline constexpr std::array kThrottleReasons = {"power", "temperature", "hardware"};

// A figure is missing if the card or its driver does not give it.
struct CardReading {
  std::optional<double> load;  // It runs from 0 to 1.
  std::optional<double> memory_used_bytes;
  std::optional<double> celsius;
  std::optional<double> watts;
  std::optional<double> watts_limit;
  std::optional<double> clock_hertz;
  std::optional<double> other_programs;
  std::optional<std::array<bool, kThrottleReasons.size()>> throttled;
};

// Any thread may call it, and no call waits for a card.
class CardWatch {
 public:
  // Reads the cards every second from now on. `uuids` has the card of each device, in order.
  // Without the library it logs one line, and there are no readings. Call it at most once.
  void start(std::vector<std::string> uuids, std::string library = "libnvidia-ml.so.1");

  // Returns the reading of each device. Readings that are over ten seconds old are left out.
  std::map<size_t, CardReading> readings();
  // Returns the conditions of these devices' cards during the last `time`.
  Conditions conditions_during(Milliseconds time, const std::set<size_t>& devices);

 private:
  struct Card {
    CardReading reading;
    Stopwatch age;
    // Each stopwatch was started when its condition was last seen.
    std::array<std::optional<Stopwatch>, kThrottleReasons.size()> throttled;
    std::optional<Stopwatch> shared;
  };

  void note(size_t device, const CardReading& reading);

  std::mutex mutex_;
  std::map<size_t, Card> cards_;
  std::jthread thread_;
};

}  // namespace cuzk
