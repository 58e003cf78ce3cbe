#include "engine/devices/scheduler.h"

#include <algorithm>

namespace cuzk {

bool Scheduler::try_admit(Rank job) {
  const size_t in_the_way = std::count_if(jobs_.begin(), jobs_.end(), [&](const auto& other) {
    const auto& [rank, entry] = other;
    return !rank.urgent && (rank < job || (entry.admitted && rank.priority == job.priority));
  });
  bool& admitted = jobs_.at(job).admitted;
  admitted = admitted || job.urgent || in_the_way <= devices_in_service();
  return admitted;
}

std::optional<Scheduler::Task> Scheduler::take_task(size_t device, Lane lane) {
  if (!in_service(device)) return std::nullopt;
  const bool is_last = devices_in_service() == 1;
  for (auto& [rank, entry] : jobs_) {
    if ((rank.urgent && devices_[device].has_urgent_lane) != (lane == Lane::kUrgent)) continue;
    const auto found = std::ranges::find_if(
        entry.tasks, [&](const Task& task) { return is_last || task.avoid != device; });
    if (found == entry.tasks.end()) continue;
    Task task = std::move(*found);
    entry.tasks.erase(found);
    return task;
  }
  return std::nullopt;
}

size_t Scheduler::devices_in_service() const {
  return std::ranges::count(devices_, true, &Device::in_service);
}

}  // namespace cuzk
