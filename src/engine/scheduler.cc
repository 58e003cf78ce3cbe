#include "engine/scheduler.h"

#include <algorithm>

namespace cuzk {

bool Scheduler::try_admit(Rank job) {
  const size_t in_the_way = std::count_if(jobs_.begin(), jobs_.end(), [&](const auto& other) {
    const auto& [rank, entry] = other;
    return rank < job || (entry.admitted && rank.priority == job.priority);
  });
  bool& admitted = jobs_.at(job).admitted;
  admitted = admitted || in_the_way < width_;
  return admitted;
}

Scheduler::Task Scheduler::take_task() {
  for (auto& [rank, entry] : jobs_) {
    if (entry.tasks.empty()) continue;
    Task task = std::move(entry.tasks.front());
    entry.tasks.pop_front();
    return task;
  }
  return {};
}

}  // namespace cuzk
