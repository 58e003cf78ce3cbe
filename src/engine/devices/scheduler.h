// Which job may make its witnesses, and which task runs next on a device: by priority, then age.
// A plain state machine, with no threads, locks or clock.
#pragma once

#include <deque>
#include <functional>
#include <map>

#include "engine/jobs/submission.h"

namespace cuzk {

struct Rank {
  Priority priority;
  JobId job;
  bool urgent = false;  // A WinningPoSt.

  // Whether `a` goes first.
  friend bool operator<(const Rank& a, const Rank& b) {
    return a.priority != b.priority ? a.priority > b.priority : a.job < b.job;
  }
};

class Scheduler {
 public:
  struct Device {
    bool has_urgent_lane = false;
    bool in_service = true;
  };
  struct Task {
    std::function<void(size_t device)> run;
    std::optional<size_t> avoid;  // A device that gets the task only if it is the last in service.
  };

  explicit Scheduler(std::vector<Device> devices) : devices_(std::move(devices)) {}

  void add(Rank job) { jobs_.try_emplace(job); }
  // Witnesses are large, so of each priority only one job more than there are devices is admitted:
  // enough for the next to be ready when a device is free. A job never waits here for one of lower
  // priority, and an urgent one not at all.
  bool try_admit(Rank job);
  // Forgets the job, with any tasks not yet taken.
  void remove(Rank job) { jobs_.erase(job); }

  // A job's tasks are taken in the order they were added, after any that were put back.
  void add_task(Rank job, Task task) { jobs_.at(job).tasks.push_back(std::move(task)); }
  void put_back(Rank job, Task task) { jobs_.at(job).tasks.push_front(std::move(task)); }
  std::optional<Task> take_task(size_t device, Lane lane);

  void set_in_service(size_t device, bool is_so) { devices_.at(device).in_service = is_so; }
  bool in_service(size_t device) const { return devices_.at(device).in_service; }
  size_t devices_in_service() const;

 private:
  struct Entry {
    bool admitted = false;
    std::deque<Task> tasks;
  };

  std::vector<Device> devices_;
  std::map<Rank, Entry> jobs_;
};

}  // namespace cuzk
