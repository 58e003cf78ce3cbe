#include "engine/health.h"

#include <algorithm>

namespace cuzk {

std::optional<std::string_view> Health::why_unready() const {
  const auto any = [this](const auto& test) {
    return std::ranges::any_of(circuits, [&](const auto& item) { return test(item.second); });
  };
  if (devices_in_service == 0) return "no device is in service";
  // A daemon that fails its calls at once would draw all the calls of a load balancer.
  if (!any([](auto& key) { return key.state != KeyState::kAbsent; })) {
    return "no key is in its folder";
  }
  if (any([](auto& key) { return key.preload_failed; })) return "a key cannot be preloaded";
  return std::nullopt;
}

}  // namespace cuzk
