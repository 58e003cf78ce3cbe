#include "net/event_loop.h"

#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/posix/stream_descriptor.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/steady_timer.hpp>
#include <csignal>
#include <future>

#include "base/log.h"

namespace cuzk {
namespace {

namespace asio = boost::asio;
using boost::system::error_code;

std::chrono::nanoseconds in_nanoseconds(Milliseconds time) {
  return std::chrono::ceil<std::chrono::nanoseconds>(time);
}

}  // namespace

// Asio's timers follow the machine's clock. So the loop keeps its own in order, and sets one alarm
// for the first.
struct EventLoop::Asio {
  asio::io_context context{1};
  asio::executor_work_guard<asio::io_context::executor_type> work{context.get_executor()};
  asio::steady_timer alarm{context};
  std::optional<Milliseconds> alarm_is_for;
  bool are_timers_posted = false;
};

// Asio's handlers keep this alive, so the callback may destroy its Watch.
class EventLoop::Watch::Waits : public std::enable_shared_from_this<Waits> {
 public:
  Waits(EventLoop& loop, int descriptor, Callback callback)
      : loop_(loop),
        descriptor_(loop.context(), descriptor),
        pause_(loop.context()),
        callback_(std::move(callback)) {}

  void want(bool reading, bool writing) {
    reading_.is_wanted = reading;
    writing_.is_wanted = writing;
    wait(reading_);
    wait(writing_);
  }

  void pause(Milliseconds time) {
    is_paused_ = true;
    pause_.expires_after(in_nanoseconds(time));
    pause_.async_wait([this, self = shared_from_this()](error_code was_cancelled) {
      if (was_cancelled) return;
      is_paused_ = false;
      call_back();
    });
  }

  void end() {
    descriptor_.release();
    pause_.cancel();
  }

 private:
  struct Direction {
    asio::posix::descriptor_base::wait_type type;
    bool is_wanted = false;
    bool is_awaited = false;
  };

  void wait(Direction& direction) {
    if (!direction.is_wanted || direction.is_awaited || is_paused_ || !descriptor_.is_open())
      return;
    descriptor_.async_wait(direction.type,
                           [this, &direction, self = shared_from_this()](error_code) {
                             direction.is_awaited = false;
                             if (direction.is_wanted && !is_paused_) call_back();
                           });
    direction.is_awaited = true;
  }

  void call_back() {
    if (descriptor_.is_open()) loop_.run_guarded(callback_);
    wait(reading_);
    wait(writing_);
    loop_.set_alarm();  // An injected clock may have jumped.
  }

  EventLoop& loop_;
  asio::posix::stream_descriptor descriptor_;
  asio::steady_timer pause_;
  const Callback callback_;
  Direction reading_{asio::posix::descriptor_base::wait_read};
  Direction writing_{asio::posix::descriptor_base::wait_write};
  bool is_paused_ = false;
};

EventLoop::Watch::Watch(EventLoop& loop, int descriptor, Callback callback)
    : waits_(std::make_shared<Waits>(loop, descriptor, std::move(callback))) {
  waits_->want(/*reading=*/true, /*writing=*/false);
}

EventLoop::Watch::~Watch() { waits_->end(); }

void EventLoop::Watch::watch_for(bool reading, bool writing) { waits_->want(reading, writing); }

void EventLoop::Watch::pause(Milliseconds time) { waits_->pause(time); }

void EventLoop::Mailbox::post(Callback callback) {
  const std::lock_guard lock(mutex_);
  if (context_ != nullptr) asio::post(*context_, std::move(callback));
}

void EventLoop::Timer::set(Milliseconds delay) {
  clear();
  key_ = {loop_.now() + delay, ++loop_.timers_set_};
  loop_.timers_[*key_] = this;
  loop_.set_alarm();
}

void EventLoop::Timer::clear() {
  if (key_) loop_.timers_.erase(*key_);
  key_.reset();
}

EventLoop::EventLoop(const Clock& clock) : clock_(clock), asio_(std::make_unique<Asio>()) {
  mailbox_->context_ = &context();
  thread_ = std::jthread([this] {
    // Writing to a peer that has gone must be an error and not a signal, also inside OpenSSL.
    sigset_t broken_pipe;
    sigemptyset(&broken_pipe);
    sigaddset(&broken_pipe, SIGPIPE);
    pthread_sigmask(SIG_BLOCK, &broken_pipe, nullptr);
    while (!run_guarded([&] { context().run(); })) {
    }
  });
}

// What has been posted still runs, and so do the handlers of the sockets that were just closed.
EventLoop::~EventLoop() {
  mailbox_->post([this] { context().stop(); });
  thread_.join();
  const std::lock_guard lock(mailbox_->mutex_);
  mailbox_->context_ = nullptr;
}

asio::io_context& EventLoop::context() { return asio_->context; }

void EventLoop::run(const Callback& callback) {
  if (context().get_executor().running_in_this_thread()) return callback();
  // A future would leave the loop a share in the exception, and ThreadSanitizer cannot see how
  // libstdc++ counts those.
  std::exception_ptr failure;
  const auto ran = std::make_shared<std::promise<void>>();
  std::future<void> done = ran->get_future();
  mailbox_->post([&, ran] {
    try {
      callback();
    } catch (...) {
      failure = std::current_exception();
    }
    ran->set_value();
  });
  done.get();
  if (failure) std::rethrow_exception(failure);
}

// One callback that runs out of memory must not take the other connections with it. Returns whether
// the callback ran to its end.
bool EventLoop::run_guarded(const Callback& callback) try {
  callback();
  return true;
} catch (const std::exception& error) {
  log_at(LogLevel::kError, "while serving a connection: ", error.what());
  mailbox_->post([this] {
    if (after_a_failure_) after_a_failure_();
  });
  return false;
}

// Due timers run after the sockets that are known to be ready, so that bytes which waited during a
// long callback are not taken for silence.
void EventLoop::set_alarm() {
  if (timers_.empty() || asio_->are_timers_posted) return;
  const Milliseconds first = timers_.begin()->first.first;
  if (first <= now()) {
    asio::post(context(), [this] { run_due_timers(); });
    asio_->are_timers_posted = true;
    return;
  }
  if (asio_->alarm_is_for && *asio_->alarm_is_for <= first) return;
  asio_->alarm.expires_after(in_nanoseconds(clock_.nap_before(first)));
  asio_->alarm.async_wait([this](error_code was_cancelled) {
    if (was_cancelled) return;
    asio_->alarm_is_for.reset();
    set_alarm();
  });
  asio_->alarm_is_for = first;
}

// A timer that is set meanwhile waits for the next turn, so that it cannot starve the sockets.
void EventLoop::run_due_timers() {
  const Timer::Key last{now(), timers_set_};
  while (!timers_.empty() && timers_.begin()->first <= last) {
    Timer& timer = *timers_.begin()->second;
    timer.clear();
    run_guarded([&timer] { Callback{timer.callback_}(); });
  }
  asio_->are_timers_posted = false;
  set_alarm();
}

}  // namespace cuzk
