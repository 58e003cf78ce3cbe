#include "base/thread_pool.h"

#include <sched.h>

#include <algorithm>
#include <exception>
#include <utility>

namespace cuzk {
namespace {

size_t usable_cores() {
  cpu_set_t cores;
  if (sched_getaffinity(0, sizeof(cores), &cores) == 0) return CPU_COUNT(&cores);
  return std::max(1U, std::thread::hardware_concurrency());
}

thread_local bool is_urgent = false;

}  // namespace

ThreadPool::Urgency::Urgency(bool urgent) : was_urgent_(std::exchange(is_urgent, urgent)) {}
ThreadPool::Urgency::~Urgency() { is_urgent = was_urgent_; }

struct ThreadPool::Loop {
  const std::function<void(size_t)>& body;
  size_t end;  // Lowered to the item that failed, if one does.
  bool urgent = is_urgent;
  size_t next = 0;
  size_t running = 0;
  std::exception_ptr failure;
  std::condition_variable idle;
};

ThreadPool::ThreadPool(size_t threads) {
  if (threads == 0) threads = usable_cores();
  for (size_t i = 1; i < threads; ++i) {
    workers_.emplace_back([this](const std::stop_token& stop) {
      std::unique_lock lock(mutex_);
      while (work_added_.wait(lock, stop, [this] { return !open_loops_.empty(); })) {
        run_item(*open_loops_.front(), lock);
      }
    });
  }
}

void ThreadPool::run_item(Loop& loop, std::unique_lock<std::mutex>& lock) {
  const size_t item = loop.next++;
  if (loop.next == loop.end) open_loops_.remove(&loop);
  ++loop.running;
  lock.unlock();
  std::exception_ptr failure;
  try {
    const Urgency urgency(loop.urgent);
    loop.body(item);
  } catch (...) {
    failure = std::current_exception();
  }
  lock.lock();
  if (failure && item < loop.end) {
    loop.end = item;
    loop.failure = std::move(failure);
    open_loops_.remove(&loop);
  }
  if (--loop.running == 0) loop.idle.notify_one();
}

void ThreadPool::for_each(size_t count, const std::function<void(size_t)>& body) {
  if (count == 0) return;
  Loop loop{.body = body, .end = count};
  std::unique_lock lock(mutex_);
  open_loops_.insert(
      loop.urgent ? std::ranges::find(open_loops_, false, &Loop::urgent) : open_loops_.end(),
      &loop);
  if (count > 1) work_added_.notify_all();
  while (loop.next < loop.end) run_item(loop, lock);
  loop.idle.wait(lock, [&] { return loop.running == 0; });
  if (loop.failure) std::rethrow_exception(loop.failure);
}

void ThreadPool::for_ranges(size_t count, size_t step, const std::function<void(Range)>& body) {
  for_each(divide_up(count, step), [&](size_t i) {
    body({i * step, std::min((i + 1) * step, count)});
  });
}

}  // namespace cuzk
