// Which job may make its witnesses, and which task runs next: by priority, then age.
// A plain state machine, with no threads, locks or clock.
#pragma once

#include <deque>
#include <functional>
#include <map>

#include "engine/job.h"

namespace cuzk {

struct Rank {
  Priority priority;
  JobId job;

  // Whether `a` goes first.
  friend bool operator<(const Rank& a, const Rank& b) {
    return a.priority != b.priority ? a.priority > b.priority : a.job < b.job;
  }
};

class Scheduler {
 public:
  using Task = std::function<void(size_t device)>;

  // Witnesses are large, so at most `width` jobs of one priority are admitted at a time.
  explicit Scheduler(size_t width) : width_(width) {}

  void add(Rank job) { jobs_.try_emplace(job); }
  // Admits the job unless `width` others either go before it or hold its priority's places. A job
  // thus never waits here for one of lower priority.
  bool try_admit(Rank job);
  // Forgets the job, with any tasks not yet taken.
  void remove(Rank job) { jobs_.erase(job); }

  // A job's tasks are taken in the order they were added.
  void add_task(Rank job, Task task) { jobs_.at(job).tasks.push_back(std::move(task)); }
  // An empty function if there is none.
  Task take_task();

 private:
  struct Entry {
    bool admitted = false;
    std::deque<Task> tasks;
  };

  size_t width_;
  std::map<Rank, Entry> jobs_;
};

}  // namespace cuzk
