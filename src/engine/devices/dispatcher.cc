#include "engine/devices/dispatcher.h"

#include <algorithm>
#include <utility>

#include "base/thread_pool.h"

namespace cuzk {
namespace {

// Any other failure is the job's to report.
std::optional<std::string> device_fault(const std::exception_ptr& failure) {
  try {
    if (failure) std::rethrow_exception(failure);
  } catch (const Error& error) {
    if (error.code() == ErrorCode::kDevice) return error.what();
  } catch (...) {
    return std::nullopt;
  }
  return std::nullopt;
}

}  // namespace

Dispatcher::Dispatcher(const std::vector<Scheduler::Device>& devices, Milliseconds stall_limit,
                       Subscriber subscriber)
    : stall_limit_(stall_limit),
      subscriber_(std::move(subscriber)),
      scheduler_(devices),
      devices_(devices.size()) {
  for (size_t device = 0; device < devices.size(); ++device) {
    for (const Lane lane : {Lane::kMain, Lane::kUrgent}) {
      if (lane == Lane::kUrgent && !devices[device].has_urgent_lane) continue;
      threads_.emplace_back([=, this](const std::stop_token& stop) { serve(device, lane, stop); });
    }
  }
  threads_.emplace_back([this](const std::stop_token& stop) { watch_abandoned(stop); });
}

void Dispatcher::watch_abandoned(const std::stop_token& stop) {
  while (sleep_for(std::chrono::milliseconds(500), stop)) {
    const std::lock_guard lock(mutex_);
    for (size_t device = 0; device < devices_.size(); ++device) {
      const std::optional<Clock::time_point> limit = devices_[device].abandoned_until;
      if (limit && *limit <= Clock::now()) retire_stalled(device);
    }
  }
}

void Dispatcher::serve(size_t device, Lane lane, const std::stop_token& stop) {
  const ThreadPool::Urgency urgency(lane == Lane::kUrgent);
  std::unique_lock lock(mutex_);
  for (;;) {
    std::optional<Scheduler::Task> task;
    changed_.wait(lock, stop,
                  [&] { return (task = scheduler_.take_task(device, lane)).has_value(); });
    if (!task) return;
    task->run(device);
  }
}

bool Dispatcher::in_service(size_t device) {
  const std::lock_guard lock(mutex_);
  return scheduler_.in_service(device);
}

bool Dispatcher::is_retired(size_t device) {
  const std::lock_guard lock(mutex_);
  return devices_.at(device).retired;
}

bool Dispatcher::can_decide() {
  const std::lock_guard lock(mutex_);
  return scheduler_.devices_in_service() > 0 || devices_left() == 0;
}

void Dispatcher::join(size_t device) {
  const std::lock_guard lock(mutex_);
  scheduler_.set_in_service(device, !devices_.at(device).retired);
  changed_.notify_all();
}

bool Dispatcher::suspend(size_t device) {
  const std::lock_guard lock(mutex_);
  if (scheduler_.in_service(device) && scheduler_.devices_in_service() == 1) return false;
  scheduler_.set_in_service(device, false);
  changed_.notify_all();
  return true;
}

bool Dispatcher::wait_until_waiting(size_t device, const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  changed_.wait(lock, stop, [&] { return !scheduler_.in_service(device); });
  return !stop.stop_requested() && !devices_.at(device).retired;
}

size_t Dispatcher::devices_left() const {
  return std::ranges::count_if(devices_, [](auto& device) { return !device.retired; });
}

void Dispatcher::retire(size_t device, const std::string& why) {
  const std::lock_guard lock(mutex_);
  retire_locked(device, why);
}

void Dispatcher::count_wrong_result(size_t device) {
  const std::lock_guard lock(mutex_);
  if (++devices_.at(device).wrong_results < kMostWrongResults) return;
  retire_locked(device, concat("it gave ", kMostWrongResults, " wrong results"));
}

void Dispatcher::require_a_device() {
  const std::lock_guard lock(mutex_);
  throw_if_none_left();
}

std::optional<JobId> Dispatcher::job_on(size_t device) {
  const std::lock_guard lock(mutex_);
  const auto& [usual, urgent] = devices_.at(device).jobs;
  return usual ? usual : urgent;
}

void Dispatcher::retire_locked(size_t device, const std::string& why) {
  if (std::exchange(devices_.at(device).retired, true)) return;
  scheduler_.set_in_service(device, false);
  last_loss_ = why;
  subscriber_(DeviceLost{device, why, devices_left()});
  changed_.notify_all();
}

void Dispatcher::retire_stalled(size_t device) {
  retire_locked(device, concat("a task stalled for ", stall_limit_.count() / 1000, " s"));
}

void Dispatcher::throw_if_none_left() const {
  require(devices_left() > 0, ErrorCode::kDevice, "the last device has left service: ", last_loss_);
}

TaskGroup::TaskGroup(Dispatcher& dispatcher, Rank rank, const std::stop_token& stop)
    : dispatcher_(dispatcher), rank_(rank), follow_job_(stop, RequestStop{stop_}) {
  std::unique_lock lock(dispatcher_.mutex_);
  Scheduler& scheduler = dispatcher_.scheduler_;
  scheduler.add(rank_);
  if (dispatcher_.changed_.wait(lock, stop, [&] { return scheduler.try_admit(rank_); })) return;
  leave();
  throw_if_stopped(stop);
}

// Also gives up the attempts that stall meanwhile.
template <class Done>
void TaskGroup::watch_until(std::unique_lock<std::mutex>& lock, const std::stop_token& stop,
                            const Done& done) {
  while (!done() && !stop.stop_requested()) {
    const Clock::time_point now = Clock::now();
    Clock::time_point deadline = now + std::chrono::hours(1);
    Attempt* first_due = nullptr;
    for (Attempt* attempt : running_) {
      if (!attempt->deadline || *attempt->deadline >= deadline) continue;
      deadline = *attempt->deadline;
      first_due = attempt;
    }
    if (first_due != nullptr && deadline <= now) {
      give_up_stalled(*first_due);
      continue;
    }
    dispatcher_.changed_.wait_until(lock, stop, deadline,
                                    [&, seen = attempts_] { return done() || attempts_ != seen; });
  }
}

TaskGroup::~TaskGroup() {
  stop_.request_stop();
  std::unique_lock lock(dispatcher_.mutex_);
  watch_until(lock, {}, [this] { return running_.empty(); });
  leave();
}

void TaskGroup::submit(Task task, std::optional<size_t> avoid_device) {
  const std::lock_guard lock(dispatcher_.mutex_);
  throw_if_over();
  dispatcher_.throw_if_none_left();
  dispatcher_.scheduler_.add_task(rank_,
                                  scheduled(std::move(task), avoid_device, /*is_first_try=*/true));
  ++unfinished_;
  dispatcher_.changed_.notify_all();
}

void TaskGroup::wait() {
  std::unique_lock lock(dispatcher_.mutex_);
  watch_until(lock, stop_.get_token(),
              [this] { return unfinished_ == 0 || dispatcher_.devices_left() == 0; });
  throw_if_over();
  if (unfinished_ > 0) dispatcher_.throw_if_none_left();
}

Scheduler::Task TaskGroup::scheduled(Task task, std::optional<size_t> avoid_device,
                                     bool is_first_try) {
  return {[=, this, task = std::move(task)](size_t device) { run(task, device, is_first_try); },
          avoid_device};
}

// Entered and left with the dispatcher's lock held, so that the group cannot go away between a
// task's being taken and its being counted as running.
void TaskGroup::run(Task task, size_t device, bool is_first_try) {
  if (stop_.stop_requested()) return;
  Dispatcher& dispatcher = dispatcher_;
  Attempt attempt{std::move(task), device};
  if (dispatcher.stall_limit_.count() > 0) {
    attempt.deadline = Clock::now() + duration_cast<Clock::duration>(dispatcher.stall_limit_);
    if (rank_.urgent && is_first_try && dispatcher.stall_limit_ > Dispatcher::kUrgentPatience) {
      attempt.later_deadline =
          std::exchange(attempt.deadline, Clock::now() + Dispatcher::kUrgentPatience);
    }
  }
  running_.push_back(&attempt);
  ++attempts_;
  dispatcher.changed_.notify_all();
  std::optional<JobId>& current = dispatcher.devices_[device].jobs[rank_.urgent ? 1 : 0];
  current = rank_.job;

  std::exception_ptr failure;
  const auto unlocked = [&](const auto& body) {
    dispatcher.mutex_.unlock();
    try {
      body();
    } catch (...) {
      failure = std::current_exception();
    }
    dispatcher.mutex_.lock();
  };
  Commit commit;
  unlocked([&, stop = stop_.get_token()] { commit = attempt.task(device, stop); });
  current.reset();
  if (attempt.given_up) {  // And the group may be gone.
    if (attempt.later_deadline) dispatcher.devices_[device].abandoned_until.reset();
    if (const auto fault = device_fault(failure)) dispatcher.retire_locked(device, *fault);
    return;
  }
  attempt.deadline.reset();
  if (commit) unlocked(commit);
  settle(attempt, failure);
}

void TaskGroup::settle(Attempt& attempt, const std::exception_ptr& failure) {
  if (const auto fault = device_fault(failure)) {
    dispatcher_.retire_locked(attempt.device, *fault);
    return give_up(attempt);
  }
  if (failure && !failure_) {
    failure_ = failure;
    stop_.request_stop();
  }
  running_.remove(&attempt);
  --unfinished_;
  dispatcher_.changed_.notify_all();
}

void TaskGroup::give_up(Attempt& attempt) {
  attempt.given_up = true;
  running_.remove(&attempt);
  dispatcher_.scheduler_.put_back(rank_, scheduled(attempt.task, {}, /*is_first_try=*/false));
  dispatcher_.changed_.notify_all();
}

void TaskGroup::give_up_stalled(Attempt& attempt) {
  if (!attempt.later_deadline) {
    dispatcher_.retire_stalled(attempt.device);
  } else if (dispatcher_.scheduler_.devices_in_service() > 1) {
    dispatcher_.devices_[attempt.device].abandoned_until = attempt.later_deadline;
  } else {  // It has nowhere to move to.
    attempt.deadline = std::exchange(attempt.later_deadline, std::nullopt);
    return;
  }
  give_up(attempt);
}

void TaskGroup::throw_if_over() const {
  if (failure_) std::rethrow_exception(failure_);
  throw_if_stopped(stop_.get_token());
}

void TaskGroup::leave() {
  dispatcher_.scheduler_.remove(rank_);
  dispatcher_.changed_.notify_all();
}

}  // namespace cuzk
