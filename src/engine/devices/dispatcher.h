// Runs tasks in the scheduler's order, on a thread for each lane of each device. A device that
// errs, stalls or keeps giving wrong results leaves service, and its work moves to the others.
#pragma once

#include <condition_variable>
#include <exception>
#include <list>
#include <mutex>
#include <stop_token>
#include <thread>
#include <vector>

#include "engine/devices/scheduler.h"
#include "engine/events.h"

namespace cuzk {

class Dispatcher {
 public:
  // One may be a stray bit, and losing the only card costs more than doing a partition again.
  static constexpr int kMostWrongResults = 3;

  // A WinningPoSt cannot wait for the stall limit. After this long its task is queued again, once,
  // and the device has until the stall limit to end the first attempt.
  static constexpr std::chrono::seconds kUrgentPatience{2};

  // A task that runs longer than `stall_limit` is given up; zero means no limit.
  Dispatcher(const std::vector<Scheduler::Device>& devices, Milliseconds stall_limit,
             Subscriber subscriber);

  bool in_service(size_t device);
  // False while every device is waiting to join, and one of them still may.
  bool can_decide();
  // A device that is neither in service nor retired is waiting to join.
  void join(size_t device);
  // Sends it back to waiting, unless it is the last in service. Gives whether it did.
  bool suspend(size_t device);
  // Blocks while the device is in service. False once it is retired, or if stopped.
  bool wait_until_waiting(size_t device, const std::stop_token& stop);
  // That is for good.
  bool is_retired(size_t device);
  void retire(size_t device, const std::string& why);
  void count_wrong_result(size_t device);
  // Fails with kDevice if all are retired.
  void require_a_device();
  // The job that has the device's main lane, or else its urgent one.
  std::optional<JobId> job_on(size_t device);

 private:
  friend class TaskGroup;

  using Clock = std::chrono::steady_clock;

  struct DeviceState {
    bool retired = false;
    int wrong_results = 0;
    std::array<std::optional<JobId>, 2> jobs;  // Not urgent, and urgent.
    // The stall limit of an urgent attempt that no group watches any more.
    std::optional<Clock::time_point> abandoned_until;
  };

  void serve(size_t device, Lane lane, const std::stop_token& stop);
  void watch_abandoned(const std::stop_token& stop);
  // These need the lock.
  size_t devices_left() const;
  void retire_stalled(size_t device);
  void retire_locked(size_t device, const std::string& why);
  void throw_if_none_left() const;

  const Milliseconds stall_limit_;
  const Subscriber subscriber_;
  std::mutex mutex_;  // Guards what follows, and every group.
  std::condition_variable_any changed_;
  Scheduler scheduler_;
  std::vector<DeviceState> devices_;
  std::string last_loss_;
  std::vector<std::jthread> threads_;
};

// The tasks of one job. Once one of them fails or the job is stopped, no more are started. A task
// that fails with kDevice does not fail the job while another device is left to run it.
class TaskGroup {
 public:
  // A task that stalls is left running, and may outlive its job. So it must own what it uses, and
  // it changes the job only by returning a Commit, which is called unless the task was given up.
  // The token is for a running task to see that it is no longer wanted.
  using Commit = std::function<void()>;
  using Task = std::function<Commit(size_t device, const std::stop_token&)>;

  // Waits until the scheduler admits the job. Fails with kCancelled if it is stopped first.
  TaskGroup(Dispatcher& dispatcher, Rank rank, const std::stop_token& stop);
  TaskGroup(const TaskGroup&) = delete;
  TaskGroup& operator=(const TaskGroup&) = delete;
  // Stops the tasks, and waits for those that are running.
  ~TaskGroup();

  // Both throw the first task's failure, if there has been one, or else kCancelled if stopped.
  void submit(Task task, std::optional<size_t> avoid_device = {});
  void wait();

 private:
  using Clock = Dispatcher::Clock;

  struct RequestStop {
    std::stop_source source;
    void operator()() const { source.request_stop(); }
  };

  struct Attempt {
    Task task;
    size_t device;
    std::optional<Clock::time_point> deadline;
    std::optional<Clock::time_point> later_deadline;  // If the first is for kUrgentPatience.
    bool given_up = false;
  };

  // All of these need the dispatcher's lock.
  Scheduler::Task scheduled(Task task, std::optional<size_t> avoid_device, bool is_first_try);
  void run(Task task, size_t device, bool is_first_try);
  void settle(Attempt& attempt, const std::exception_ptr& failure);
  void give_up(Attempt& attempt);
  void give_up_stalled(Attempt& attempt);
  template <class Done>
  void watch_until(std::unique_lock<std::mutex>& lock, const std::stop_token& stop,
                   const Done& done);
  void throw_if_over() const;
  void leave();

  Dispatcher& dispatcher_;
  Rank rank_;
  std::stop_source stop_;
  std::stop_callback<RequestStop> follow_job_;
  size_t unfinished_ = 0;
  std::list<Attempt*> running_;
  uint64_t attempts_ = 0;
  std::exception_ptr failure_;
};

}  // namespace cuzk
