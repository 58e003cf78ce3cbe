// One thread that waits for descriptors, timers and other threads' posts, and runs their callbacks
// in turn. It is Asio's loop, behind a header that spares its users from compiling Boost.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <thread>

#include "base/clock.h"

namespace boost::asio {
class io_context;
}  // namespace boost::asio

namespace cuzk {

// No callback may block. A Timer or a Watch is made, used and destroyed on the loop's thread only,
// and may be destroyed by its own callback.
class EventLoop {
 public:
  using Callback = std::function<void()>;

  // Takes callbacks from any thread, and runs them in that order. It may outlive its loop, and then
  // discards them.
  class Mailbox {
   public:
    void post(Callback callback);

   private:
    friend class EventLoop;

    std::mutex mutex_;
    boost::asio::io_context* context_ = nullptr;
  };

  // It goes by the loop's clock.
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

  // Calls back for as long as the descriptor is ready or has failed, and sometimes for no reason.
  // At first it watches only for reading. The descriptor must stay open until it is destroyed.
  class Watch {
   public:
    Watch(EventLoop& loop, int descriptor, Callback callback);
    Watch(const Watch&) = delete;
    Watch& operator=(const Watch&) = delete;
    ~Watch();

    void watch_for(bool reading, bool writing);
    // Ignores the descriptor for this much real time, and then calls back, ready or not.
    void pause(Milliseconds time);

   private:
    class Waits;
    std::shared_ptr<Waits> waits_;
  };

  explicit EventLoop(const Clock& clock = Clock::real());
  ~EventLoop();

  Milliseconds now() const { return clock_.now(); }
  const std::shared_ptr<Mailbox>& mailbox() const { return mailbox_; }
  // Runs the callback on the loop, waits for it and passes on what it throws. Any thread may call
  // it.
  void run(const Callback& callback);
  // Has `callback` called after any other has thrown, as for lack of memory. Whatever waited for
  // that one would otherwise wait for ever. Only the loop's thread may call this.
  void after_a_failure(Callback callback) { after_a_failure_ = std::move(callback); }
  // This is for the sources in net/ that use Asio's sockets.
  boost::asio::io_context& context();

 private:
  struct Asio;

  bool run_guarded(const Callback& callback);
  void set_alarm();
  void run_due_timers();

  const Clock& clock_;
  std::map<Timer::Key, Timer*> timers_;
  uint64_t timers_set_ = 0;
  Callback after_a_failure_;
  const std::shared_ptr<Mailbox> mailbox_ = std::make_shared<Mailbox>();
  const std::unique_ptr<Asio> asio_;
  std::jthread thread_;
};

}  // namespace cuzk
