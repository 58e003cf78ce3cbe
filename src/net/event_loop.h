// One thread that waits for descriptors, timers and other threads' posts, and runs their callbacks
// in turn.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <thread>
#include <unordered_map>
#include <vector>

#include "base/clock.h"
#include "net/descriptor.h"

namespace cuzk {

// No callback may block. A Timer or a Watch is made, used and destroyed on the loop's thread only,
// and may be destroyed by its own callback.
class EventLoop {
 public:
  using Callback = std::function<void()>;

  // Takes callbacks from any thread. It may outlive its loop, and then discards them.
  class Mailbox {
   public:
    void post(Callback callback);

   private:
    friend class EventLoop;
    Mailbox();
    std::vector<Callback> take(bool closes);

    const Descriptor signal_;
    std::mutex mutex_;
    std::vector<Callback> callbacks_;
    bool is_closed_ = false;
  };

  class Timer {
   public:
    Timer(EventLoop& loop, Callback callback) : loop_(loop), callback_(std::move(callback)) {}
    Timer(const Timer&) = delete;
    Timer& operator=(const Timer&) = delete;
    ~Timer() { clear(); }

    // Replaces any earlier setting. With no delay, it runs once the current callback has returned.
    void set(Milliseconds delay = {});
    void clear();

   private:
    friend class EventLoop;
    // Timers go by when they are due, and then by when they were set.
    using Key = std::pair<Milliseconds, uint64_t>;

    EventLoop& loop_;
    const Callback callback_;
    std::optional<Key> key_;
  };

  // Calls back for as long as the descriptor can be read or has failed, and sometimes for no
  // reason.
  class Watch {
   public:
    Watch(EventLoop& loop, int descriptor, Callback callback);
    Watch(const Watch&) = delete;
    Watch& operator=(const Watch&) = delete;
    ~Watch();

    // Whether it also calls back when the descriptor can be written.
    void watch_writing(bool is_wanted);

   private:
    EventLoop& loop_;
    const int descriptor_;
    bool watches_writing_ = false;
  };

  explicit EventLoop(const Clock& clock);
  ~EventLoop();

  Milliseconds now() const { return clock_.now(); }
  const std::shared_ptr<Mailbox>& mailbox() const { return mailbox_; }
  // Runs the callback on the loop and waits for it. The loop's own thread must not call this.
  void run(const Callback& callback);

 private:
  void turn();
  void run_due_timers();

  const Clock& clock_;
  const Descriptor epoll_;
  const std::shared_ptr<Mailbox> mailbox_;
  std::unordered_map<int, Callback> watches_;
  std::map<Timer::Key, Timer*> timers_;
  uint64_t timers_set_ = 0;
  std::jthread thread_;
};

}  // namespace cuzk
