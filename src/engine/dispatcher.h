// Runs tasks in the scheduler's order, on a thread for each device.
#pragma once

#include <condition_variable>
#include <exception>
#include <mutex>
#include <stop_token>
#include <thread>
#include <vector>

#include "engine/scheduler.h"

namespace cuzk {

class Dispatcher {
 public:
  explicit Dispatcher(size_t devices);

 private:
  friend class TaskGroup;

  void serve(size_t device, const std::stop_token& stop);

  std::mutex mutex_;  // Guards the scheduler and every group.
  std::condition_variable_any task_added_;
  std::condition_variable_any job_left_;
  Scheduler scheduler_;
  std::vector<std::jthread> threads_;
};

// The tasks of one job. Once one of them fails or the job is stopped, no more are started.
class TaskGroup {
 public:
  // The token is for a running task to see that it is no longer wanted.
  using Task = std::function<void(size_t device, const std::stop_token&)>;

  // Waits until the scheduler admits the job. Fails with kCancelled if it is stopped first.
  TaskGroup(Dispatcher& dispatcher, Rank rank, const std::stop_token& stop);
  TaskGroup(const TaskGroup&) = delete;
  TaskGroup& operator=(const TaskGroup&) = delete;
  // Stops the tasks, and waits for those that are running.
  ~TaskGroup();

  // Both throw the first task's failure, if there has been one, or else kCancelled if stopped.
  void submit(Task task);
  void wait();

 private:
  struct RequestStop {
    std::stop_source source;
    void operator()() const { source.request_stop(); }
  };

  void run(const Task& task, size_t device);
  // These two need the dispatcher's lock.
  void throw_if_over() const;
  void leave();

  Dispatcher& dispatcher_;
  Rank rank_;
  std::stop_source stop_;
  std::stop_callback<RequestStop> follow_job_;
  std::condition_variable_any task_finished_;
  size_t unfinished_ = 0;
  size_t running_ = 0;
  std::exception_ptr failure_;
};

}  // namespace cuzk
