// Threads that take work from one queue, best rank first.
#pragma once

#include <condition_variable>
#include <functional>
#include <map>
#include <mutex>
#include <thread>

#include "engine/jobs/job.h"

namespace cuzk {

// Any thread may call it.
class Crew {
 public:
  // It starts with one thread, and adds one whenever work would have to wait, up to `most_threads`.
  // The loops that an urgent crew runs on a ThreadPool go before all others.
  explicit Crew(size_t most_threads = 1, bool is_urgent = false);
  Crew(const Crew&) = delete;
  Crew& operator=(const Crew&) = delete;
  ~Crew() { close(); }

  // Work of equal rank runs in the order of posting. It must not throw. It is also destroyed on the
  // crew's thread.
  void post(std::function<void()> work, Rank rank = {});
  // Waits for the work that is running. Whatever is queued, now or later, never runs.
  void close();

 private:
  void serve();

  const size_t most_threads_;
  const bool is_urgent_;
  std::mutex mutex_;
  std::condition_variable posted_;
  std::multimap<Rank, std::function<void()>> queue_;
  size_t working_ = 0;
  bool is_closed_ = false;
  std::vector<std::thread> threads_;
};

// Runs `body`, and returns whatever it throws as an Error. trouble.h explains one of its codes.
std::optional<Error> failure_of(const std::function<void()>& body);

}  // namespace cuzk
