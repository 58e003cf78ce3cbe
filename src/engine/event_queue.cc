#include "engine/event_queue.h"

#include "base/log.h"
#include "prover/statement_bytes.h"

namespace cuzk {
namespace {

uint64_t request_bytes_of(const Event& event) {
  const auto* finished = std::get_if<JobFinished>(&event);
  return finished != nullptr && finished->request ? payload_bytes(*finished->request) : 0;
}

}  // namespace

EventQueue::EventQueue(Subscriber subscriber, size_t capacity, uint64_t most_request_bytes)
    : subscriber_(std::move(subscriber)),
      capacity_(capacity),
      room_for_requests_(most_request_bytes),
      thread_([this](const std::stop_token& stop) { deliver(stop); }) {}

void EventQueue::push(Event event) {
  const std::lock_guard lock(mutex_);
  if (!admits(event)) {
    ++dropped_count_;
    return;
  }
  if (request_bytes_of(event) > room_for_requests_) {
    auto& finished = std::get<JobFinished>(event);
    finished.request.reset();
    log_at(LogLevel::kWarn, "the request of job ", finished.result.id,
           " is not kept: too many others are waiting to be saved");
  }
  room_for_requests_ -= request_bytes_of(event);
  queue_.push_back(std::move(event));
  ++queued_count_;
  pushed_.notify_one();
}

// A full queue still admits up to two events for each unfinished job and one for each device, so
// its length stays bounded.
bool EventQueue::admits(const Event& event) {
  const bool has_room = queue_.size() < capacity_;
  const auto decide = [&]<class Kind>(const Kind& one) {
    if constexpr (std::is_same_v<Kind, JobAccepted>) {
      return has_room && known_jobs_.insert(one.id).second;
    } else if constexpr (std::is_same_v<Kind, JobFinished>) {
      return known_jobs_.erase(one.result.id) > 0;
    } else if constexpr (requires { one.id; }) {
      return known_jobs_.contains(one.id) && (has_room || std::is_same_v<Kind, JobRead>);
    } else {
      return has_room || std::is_same_v<Kind, DeviceLost>;
    }
  };
  return std::visit(decide, event);
}

bool EventQueue::flush(Milliseconds timeout) {
  std::unique_lock lock(mutex_);
  return delivered_.wait_for(lock, timeout,
                             [this, last = queued_count_] { return delivered_count_ >= last; });
}

uint64_t EventQueue::dropped() {
  const std::lock_guard lock(mutex_);
  return dropped_count_;
}

void EventQueue::deliver(const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  while (pushed_.wait(lock, stop, [this] { return !queue_.empty(); })) {
    Event event = std::move(queue_.front());
    queue_.pop_front();
    lock.unlock();
    subscriber_(event);
    const uint64_t request_bytes = request_bytes_of(event);
    event = {};  // Freeing a large request is too slow to do under the lock.
    lock.lock();
    room_for_requests_ += request_bytes;
    ++delivered_count_;
    delivered_.notify_all();
  }
}

}  // namespace cuzk
