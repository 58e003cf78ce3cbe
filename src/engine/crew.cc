#include "engine/crew.h"

#include <utility>

#include "base/thread_pool.h"
#include "groth16/keys/key_errors.h"

namespace cuzk {

Crew::Crew(size_t most_threads, bool is_urgent)
    : most_threads_(most_threads), is_urgent_(is_urgent) {
  threads_.emplace_back([this] { serve(); });
}

void Crew::post(std::function<void()> work, Rank rank) {
  const std::lock_guard lock(mutex_);
  queue_.emplace(rank, std::move(work));
  posted_.notify_one();
  if (is_closed_ || working_ + queue_.size() <= threads_.size() ||
      threads_.size() == most_threads_) {
    return;
  }
  // If the system has no thread to give, the work waits for an existing one.
  failure_of([this] { threads_.emplace_back([this] { serve(); }); });
}

void Crew::close() {
  std::unique_lock lock(mutex_);
  is_closed_ = true;
  posted_.notify_all();
  std::vector<std::thread> threads = std::exchange(threads_, {});
  const auto dropped = std::exchange(queue_, {});
  lock.unlock();
  for (std::thread& thread : threads) thread.join();
}

void Crew::serve() {
  const ThreadPool::Urgency urgency(is_urgent_);
  std::unique_lock lock(mutex_);
  for (;;) {
    posted_.wait(lock, [this] { return is_closed_ || !queue_.empty(); });
    if (is_closed_) return;
    auto next = queue_.extract(queue_.begin());
    ++working_;
    lock.unlock();
    next.mapped()();
    next = {};
    lock.lock();
    --working_;
  }
}

std::optional<Error> failure_of(const std::function<void()>& body) {
  try {
    body();
    return std::nullopt;
  } catch (const UnreadableKey& error) {
    return Error(ErrorCode::kIo, error.what());
  } catch (const Error& error) {
    return error;
  } catch (const std::bad_alloc&) {
    return Error(ErrorCode::kOutOfMemory, "out of host memory");
  } catch (const std::exception& error) {
    return Error(ErrorCode::kInternal, error.what());
  }
}

}  // namespace cuzk
