// Carries events to the subscriber on a thread of its own, so that no subscriber can slow a proof.
#pragma once

#include <condition_variable>
#include <deque>
#include <mutex>
#include <thread>
#include <unordered_set>

#include "engine/events.h"

namespace cuzk {

// While the queue is full, events are dropped and counted. Even then, a subscriber that got a job's
// JobAccepted also gets its JobFinished, it gets no event of any other job, and it gets every
// DeviceLost. The requests of failed jobs are outside the memory budget, so a JobFinished loses its
// request if those that are queued would exceed `most_request_bytes`. Any thread may call it.
class EventQueue {
 public:
  explicit EventQueue(Subscriber subscriber, size_t capacity = 16384,
                      uint64_t most_request_bytes = 256 << 20);

  void push(Event event);
  // Waits until the subscriber has had the events pushed so far. Returns false at the timeout.
  bool flush(Milliseconds timeout);
  uint64_t dropped();

 private:
  bool admits(const Event& event);
  void deliver(const std::stop_token& stop);

  const Subscriber subscriber_;
  const size_t capacity_;
  uint64_t room_for_requests_;
  std::mutex mutex_;
  std::condition_variable_any pushed_;
  std::condition_variable delivered_;
  std::deque<Event> queue_;
  // These are the unfinished jobs whose JobAccepted was queued.
  std::unordered_set<JobId> known_jobs_;
  uint64_t queued_count_ = 0;
  uint64_t delivered_count_ = 0;
  uint64_t dropped_count_ = 0;
  std::jthread thread_;  // It delivers what is left before it ends.
};

}  // namespace cuzk
