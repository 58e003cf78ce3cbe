// Counts the bytes that one worker moves between the host and a card, and can hold all of a card's
// workers to a rate, to show what a slower link would do.
#pragma once

#include <atomic>
#include <mutex>
#include <optional>
#include <thread>

#include "cuda/runtime/device.h"

namespace cuzk::gpu {

// Any number of threads may use it.
class LinkLimit {
 public:
  using Clock = std::chrono::steady_clock;

  // Zero means no limit.
  explicit LinkLimit(uint64_t bytes_a_second) : bytes_a_second_(bytes_a_second) {}

  // When a copy that starts at `now` may end, given the copies before it.
  Clock::time_point book(size_t bytes, Clock::time_point now) {
    if (bytes_a_second_ == 0) return now;
    const std::chrono::duration<double> length(static_cast<double>(bytes) /
                                               static_cast<double>(bytes_a_second_));
    const std::lock_guard lock(mutex_);
    return free_at_ = std::max(free_at_, now) + std::chrono::ceil<Clock::duration>(length);
  }

 private:
  const uint64_t bytes_a_second_;
  std::mutex mutex_;
  Clock::time_point free_at_;
};

// Any number of threads may use it.
class Link {
 public:
  explicit Link(LinkLimit& limit) : limit_(limit) {}

  // While the leader holds the way, a follower starts no copy. It may still read from a file, so
  // that it has something to send in the leader's next pause.
  void lead(RightOfWay& way) { leads_ = &way; }
  void follow(const RightOfWay& way) { follows_ = &way; }
  // It holds nothing unless this is the leader.
  std::optional<RightOfWay::Hold> hold_way() {
    if (leads_ == nullptr) return std::nullopt;
    return std::optional<RightOfWay::Hold>(std::in_place, *leads_);
  }

  // Copies to or from pinned memory after the stream's other work, and returns when the copy is
  // done.
  void copy(const Stream& stream, void* to, const void* from, size_t bytes) {
    if (follows_ != nullptr) follows_->wait();
    const auto end = limit_.book(bytes, LinkLimit::Clock::now());
    moved_ += bytes;
    stream.copy_bytes(to, from, bytes);
    stream.wait();
    std::this_thread::sleep_until(end);
  }

  uint64_t moved() const { return moved_; }

 private:
  LinkLimit& limit_;
  RightOfWay* leads_ = nullptr;
  const RightOfWay* follows_ = nullptr;
  std::atomic<uint64_t> moved_ = 0;
};

}  // namespace cuzk::gpu
