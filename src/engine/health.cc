#include "engine/health.h"

#include <algorithm>

namespace cuzk {

std::optional<std::string> Health::why_unready() const {
  const std::string over_budget = " needs more than memory.total_budget";
  const auto any = [this](const auto& test) {
    return std::ranges::any_of(circuits, [&](const auto& item) { return test(item.second); });
  };
  if (devices_in_service == 0 && fallback_cause) {
    return "no device is in service, so only PoSts are proved, on the CPU: " + *fallback_cause;
  }
  if (fallback_cause)
    return "PoSts are proved on the CPU, for want of their card: " + *fallback_cause;
  if (devices_in_service == 0) return "no device is in service";
  for (const auto& [id, circuit] : circuits) {
    if (!circuit.is_required || can_prove(id)) continue;
    if (circuit.lack_of_memory) return "the required circuit " + name_of(id) + over_budget;
    return circuit.has_usable_key()
               ? "no device can prove the required circuit " + name_of(id)
               : "the required key " + name_of(id) + " is " + name_of(circuit.state);
  }
  // A daemon that fails its calls at once would draw all the calls of a load balancer.
  if (!any([](auto& key) { return key.state != KeyState::kAbsent; })) {
    return "no key is in its folder";
  }
  if (any([](auto& key) { return key.preload_failed; })) return "a key cannot be preloaded";
  if (!any([](auto& key) { return key.has_usable_key(); })) return "no key in its folder is usable";
  if (!any([](auto& key) { return key.has_usable_key() && key.has_device; })) {
    return "no device can prove with any usable key";
  }
  if (!any([](auto& key) { return key.has_usable_key() && key.has_means(); })) {
    return "every circuit with a key and a device" + over_budget;
  }
  return std::nullopt;
}

}  // namespace cuzk
