#include "observe/card_watch.h"

#include <absl/strings/str_join.h>
#include <dlfcn.h>

#include "base/log.h"

namespace cuzk {
namespace {

constexpr std::chrono::seconds kReadingPeriod{1};
constexpr std::chrono::seconds kOldestReading{10};

// These are NVML's bits for each of kThrottleReasons: the power cap, the software's and the
// hardware's thermal slowdown, and the hardware's other slowdowns with the power brake.
constexpr std::array<unsigned long long, kThrottleReasons.size()> kThrottleBits = {0x04, 0x60,
                                                                                   0x88};

// The library is opened at run time, so a build needs neither it nor its header.
class Nvml {
 public:
  explicit Nvml(const std::string& library) : handle_(dlopen(library.c_str(), RTLD_NOW)) {
    require(handle_ != nullptr, ErrorCode::kDevice, library, " cannot be loaded");
    const int code = call("nvmlInit_v2");
    require(code == 0, ErrorCode::kDevice, "NVML fails to start, with error ", code);
  }

  std::optional<CardReading> read(const std::string& uuid) const {
    void* card = nullptr;
    if (call("nvmlDeviceGetHandleByUUID", uuid.c_str(), &card) != 0) return std::nullopt;
    // Some functions write more than one number. The first is the one that is wanted.
    const auto number = [&](const char* name, double unit, auto... which) {
      std::array<unsigned, 2> values{};
      const bool is_given = call(name, card, which..., values.data()) == 0;
      return is_given ? std::optional(values[0] * unit) : std::nullopt;
    };
    constexpr int kSensorOfTheChip = 0;
    constexpr int kClockOfTheMultiprocessors = 1;
    CardReading reading{
        .load = number("nvmlDeviceGetUtilizationRates", 0.01),
        .celsius = number("nvmlDeviceGetTemperature", 1, kSensorOfTheChip),
        .watts = number("nvmlDeviceGetPowerUsage", 0.001),
        .watts_limit = number("nvmlDeviceGetEnforcedPowerLimit", 0.001),
        .clock_hertz = number("nvmlDeviceGetClockInfo", 1e6, kClockOfTheMultiprocessors)};
    std::array<unsigned long long, 3> total_free_used{};
    if (call("nvmlDeviceGetMemoryInfo", card, total_free_used.data()) == 0) {
      reading.memory_used_bytes = total_free_used[2];
    }
    if (unsigned long long bits = 0;
        call("nvmlDeviceGetCurrentClocksThrottleReasons", card, &bits) == 0) {
      auto& throttled = reading.throttled.emplace();
      for (size_t i = 0; i < throttled.size(); ++i) throttled[i] = (bits & kThrottleBits[i]) != 0;
    }
    // In a container NVML's process ids are not ours, so one of the programs is taken to be this
    // one. There is room for 256 of NVML's entries, which have 24 bytes.
    std::array<uint64_t, 256 * 3> entries{};
    if (unsigned count = 256;
        call("nvmlDeviceGetComputeRunningProcesses_v3", card, &count, entries.data()) == 0) {
      reading.other_programs = std::max(count, 1U) - 1;
    }
    return reading;
  }

 private:
  // Returns NVML's error code, which is 0 for success.
  template <class... Arguments>
  int call(const char* name, Arguments... arguments) const {
    constexpr int kFunctionNotFound = 13;
    const auto function = reinterpret_cast<int (*)(Arguments...)>(dlsym(handle_, name));
    return function == nullptr ? kFunctionNotFound : function(arguments...);
  }

  void* handle_;  // It is never closed, since the CUDA driver may be using it too.
};

}  // namespace

void CardWatch::start(std::vector<std::string> uuids, std::string library) {
  if (uuids.empty()) return;
  thread_ = std::jthread([this, cards = std::move(uuids),
                          name = std::move(library)](const std::stop_token& stop) {
    try {
      const Nvml nvml(name);
      do {
        for (size_t device = 0; device < cards.size(); ++device) {
          if (const auto reading = nvml.read(cards[device])) note(device, *reading);
        }
      } while (sleep_for(kReadingPeriod, stop));
    } catch (const std::exception& error) {
      log_at(LogLevel::kInfo, "the cards' load, heat and power are not watched: ", error.what());
    }
  });
}

void CardWatch::note(size_t device, const CardReading& reading) {
  const std::lock_guard lock(mutex_);
  Card& card = cards_[device];
  card.reading = reading;
  card.age = {};
  for (size_t i = 0; reading.throttled && i < kThrottleReasons.size(); ++i) {
    if ((*reading.throttled)[i]) card.throttled[i].emplace();
  }
  if (reading.other_programs > 0) card.shared.emplace();
}

std::map<size_t, CardReading> CardWatch::readings() {
  const std::lock_guard lock(mutex_);
  std::map<size_t, CardReading> fresh;
  for (const auto& [device, card] : cards_) {
    if (card.age.elapsed() < kOldestReading) fresh[device] = card.reading;
  }
  return fresh;
}

Conditions CardWatch::conditions_during(Milliseconds time, const std::set<size_t>& devices) {
  // A job may be shorter than the time between two readings.
  const auto was_seen = [&](const std::optional<Stopwatch>& since) {
    return since && since->elapsed() < time + 1.5 * kReadingPeriod;
  };
  const std::lock_guard lock(mutex_);
  Conditions conditions;
  std::set<std::string> reasons;
  std::vector<long> limits;
  bool was_shared = false;
  for (const auto& [device, card] : cards_) {
    if (!devices.contains(device)) continue;
    for (size_t i = 0; i < kThrottleReasons.size(); ++i) {
      if (was_seen(card.throttled[i])) reasons.insert(kThrottleReasons[i]);
    }
    was_shared = was_shared || was_seen(card.shared);
    if (card.reading.watts_limit) limits.push_back(std::lround(*card.reading.watts_limit));
    if (card.reading.throttled) {
      conditions["card_throttled_by"] =
          reasons.empty() ? "nothing" : absl::StrJoin(reasons, " and ");
    }
    if (card.reading.other_programs)
      conditions["other_program_on_card"] = was_shared ? "yes" : "no";
  }
  if (!limits.empty()) conditions["card_power_limit"] = absl::StrJoin(limits, " and ") + " W";
  return conditions;
}

}  // namespace cuzk
