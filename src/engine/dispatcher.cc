#include "engine/dispatcher.h"

namespace cuzk {

// One job more than there are devices, so that the next has witnesses ready when a device is free.
Dispatcher::Dispatcher(size_t devices) : scheduler_(devices + 1) {
  for (size_t device = 0; device < devices; ++device) {
    threads_.emplace_back([this, device](const std::stop_token& stop) { serve(device, stop); });
  }
}

void Dispatcher::serve(size_t device, const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  Scheduler::Task task;
  while (task_added_.wait(lock, stop, [&] { return (task = scheduler_.take_task()) != nullptr; })) {
    task(device);
  }
}

TaskGroup::TaskGroup(Dispatcher& dispatcher, Rank rank, const std::stop_token& stop)
    : dispatcher_(dispatcher), rank_(rank), follow_job_(stop, RequestStop{stop_}) {
  std::unique_lock lock(dispatcher_.mutex_);
  Scheduler& scheduler = dispatcher_.scheduler_;
  scheduler.add(rank_);
  if (dispatcher_.job_left_.wait(lock, stop, [&] { return scheduler.try_admit(rank_); })) return;
  leave();
  throw_if_stopped(stop);
}

TaskGroup::~TaskGroup() {
  stop_.request_stop();
  std::unique_lock lock(dispatcher_.mutex_);
  task_finished_.wait(lock, [this] { return running_ == 0; });
  leave();
}

void TaskGroup::submit(Task task) {
  const std::lock_guard lock(dispatcher_.mutex_);
  throw_if_over();
  dispatcher_.scheduler_.add_task(
      rank_, [this, task = std::move(task)](size_t device) { run(task, device); });
  ++unfinished_;
  dispatcher_.task_added_.notify_one();
}

void TaskGroup::wait() {
  std::unique_lock lock(dispatcher_.mutex_);
  task_finished_.wait(lock, stop_.get_token(), [this] { return unfinished_ == 0; });
  throw_if_over();
}

// Entered and left with the dispatcher's lock held, so that the group cannot go away between a
// task's being taken and its being counted as running.
void TaskGroup::run(const Task& task, size_t device) {
  if (stop_.stop_requested()) return;
  ++running_;
  dispatcher_.mutex_.unlock();
  std::exception_ptr failure;
  try {
    task(device, stop_.get_token());
  } catch (...) {
    failure = std::current_exception();
  }
  dispatcher_.mutex_.lock();
  if (failure && !failure_) {
    failure_ = std::move(failure);
    stop_.request_stop();
  }
  --running_;
  --unfinished_;
  task_finished_.notify_one();
}

void TaskGroup::throw_if_over() const {
  if (failure_) std::rethrow_exception(failure_);
  throw_if_stopped(stop_.get_token());
}

void TaskGroup::leave() {
  dispatcher_.scheduler_.remove(rank_);
  dispatcher_.job_left_.notify_all();
}

}  // namespace cuzk
