// Stands in for NVIDIA's library. "GPU-hot" is throttled and shared, and "GPU-old" is a card that
// gives nothing but its temperature.
#include <cstring>

namespace {

constexpr int kNotSupported = 3;
constexpr int kNotFound = 6;

struct Card {
  bool is_hot;
};
Card hot{true};
Card old{false};

template <class Number>
int give_if_hot(const void* card, Number* to, Number value) {
  if (!static_cast<const Card*>(card)->is_hot) return kNotSupported;
  *to = value;
  return 0;
}

}  // namespace

extern "C" {

int nvmlInit_v2() { return 0; }

int nvmlDeviceGetHandleByUUID(const char* uuid, void** card) {
  const bool is_hot = std::strcmp(uuid, "GPU-hot") == 0;
  *card = is_hot ? &hot : &old;
  return is_hot || std::strcmp(uuid, "GPU-old") == 0 ? 0 : kNotFound;
}

int nvmlDeviceGetTemperature(void* card, int sensor, unsigned* celsius) {
  *celsius = card == &hot ? 91 : 40;
  return sensor == 0 ? 0 : kNotSupported;
}

int nvmlDeviceGetUtilizationRates(void* card, unsigned* chip_and_memory) {
  chip_and_memory[1] = 10;
  return give_if_hot(card, chip_and_memory, 75U);
}

int nvmlDeviceGetMemoryInfo(void* card, unsigned long long* total_free_used) {
  return give_if_hot(card, total_free_used + 2, 5ULL << 30);
}

int nvmlDeviceGetPowerUsage(void* card, unsigned* milliwatts) {
  return give_if_hot(card, milliwatts, 312'500U);
}

int nvmlDeviceGetEnforcedPowerLimit(void* card, unsigned* milliwatts) {
  return give_if_hot(card, milliwatts, 350'000U);
}

int nvmlDeviceGetCurrentClocksThrottleReasons(void* card, unsigned long long* bits) {
  return give_if_hot(card, bits, 0x21ULL);
}

int nvmlDeviceGetComputeRunningProcesses_v3(void* card, unsigned* count, unsigned long* /*list*/) {
  return give_if_hot(card, count, 3U);
}
}
