#include "base/line_queue.h"

#include <poll.h>
#include <unistd.h>

#include <algorithm>

namespace cuzk {
namespace {

// Gives the end of the text that could not be written.
std::string_view write_all(int descriptor, std::string_view text) {
  while (!text.empty()) {
    const ssize_t count = ::write(descriptor, text.data(), text.size());
    if (count >= 0) {
      text.remove_prefix(count);
    } else if (errno == EAGAIN) {  // The parent process may have made the descriptor non-blocking.
      pollfd writable{descriptor, POLLOUT};
      poll(&writable, 1, -1);
    } else if (errno != EINTR) {
      break;
    }
  }
  return text;
}

}  // namespace

LineQueue::LineQueue(int descriptor, size_t most_bytes)
    : descriptor_(descriptor),
      most_bytes_(most_bytes),
      writer_([this](const std::stop_token& stop) { write_until(stop); }) {}

void LineQueue::push(std::string lines) {
  if (lines.empty()) return;
  const std::lock_guard lock(mutex_);
  if (bytes_ + lines.size() > most_bytes_) return drop(lines);
  bytes_ += lines.size();
  queue_.push_back(std::move(lines));
  changed_.notify_all();
}

bool LineQueue::flush(Milliseconds limit) {
  std::unique_lock lock(mutex_);
  return changed_.wait_for(lock, limit, [this] { return bytes_ == 0; });
}

void LineQueue::write_until(const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  while (changed_.wait(lock, stop, [this] { return !queue_.empty(); })) {
    const std::string lines = std::move(queue_.front());
    queue_.pop_front();
    lock.unlock();
    drop(write_all(descriptor_, lines));
    lock.lock();
    bytes_ -= lines.size();
    if (bytes_ == 0) changed_.notify_all();
  }
}

void LineQueue::drop(std::string_view lines) { dropped_ += std::ranges::count(lines, '\n'); }

}  // namespace cuzk
