// The work of one emulated stream. It is done as late as a real card may do it: only once a thread
// waits for it. So a missing wait gives a wrong result, unless another wait happens to cover it.
#pragma once

#include <atomic>
#include <deque>
#include <functional>
#include <mutex>

namespace cuzk::gpu {

// Any thread may call it.
class EmulatedQueue {
 public:
  // Returns the work's number. The first has the number 1.
  size_t add(std::function<void()> work) {
    const std::scoped_lock lock(mutex_);
    waiting_.push_back(std::move(work));
    return ++added_;
  }

  bool has_done(size_t number) const { return done_ >= number; }
  bool is_idle() const { return has_done(added_); }

  // Does the work up to that number, on the calling thread.
  void finish(size_t number) {
    const std::scoped_lock working(working_);
    for (; !has_done(number); ++done_) take_next()();
  }
  void finish() { finish(added_); }

 private:
  std::function<void()> take_next() {
    const std::scoped_lock lock(mutex_);
    std::function<void()> work = std::move(waiting_.front());
    waiting_.pop_front();
    return work;
  }

  std::mutex working_;  // Taken before `mutex_`, which guards `waiting_`.
  std::mutex mutex_;
  std::deque<std::function<void()>> waiting_;
  std::atomic<size_t> added_ = 0;
  std::atomic<size_t> done_ = 0;
};

}  // namespace cuzk::gpu
