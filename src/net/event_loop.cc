#include "net/event_loop.h"

#include <sys/epoll.h>
#include <sys/eventfd.h>

#include <csignal>
#include <future>

#include "base/log.h"

namespace cuzk {
namespace {

int checked(int result) {
  if (result >= 0) return result;
  fail(ErrorCode::kIo, "cannot wait for sockets: ", std::generic_category().message(errno));
}

int control(const Descriptor& epoll, int operation, int descriptor, uint32_t events) {
  epoll_event event{.events = events, .data = {.fd = descriptor}};
  return epoll_ctl(epoll.get(), operation, descriptor, &event);
}

// One callback that runs out of memory must not take the other connections with it.
void run_guarded(const EventLoop::Callback& callback) try {
  callback();
} catch (const std::exception& error) {
  log_at(LogLevel::kError, "while serving a connection: ", error.what());
}

}  // namespace

EventLoop::Mailbox::Mailbox() : signal_(checked(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK))) {}

void EventLoop::Mailbox::post(Callback callback) {
  const std::lock_guard lock(mutex_);
  if (is_closed_) return;
  if (callbacks_.empty()) eventfd_write(signal_.get(), 1);
  callbacks_.push_back(std::move(callback));
}

std::vector<EventLoop::Callback> EventLoop::Mailbox::take(bool closes) {
  const std::lock_guard lock(mutex_);
  is_closed_ = closes;
  eventfd_t count = 0;
  if (!callbacks_.empty()) eventfd_read(signal_.get(), &count);
  return std::exchange(callbacks_, {});
}

void EventLoop::Timer::set(Milliseconds delay) {
  clear();
  key_ = {loop_.now() + delay, ++loop_.timers_set_};
  loop_.timers_[*key_] = this;
}

void EventLoop::Timer::clear() {
  if (key_) loop_.timers_.erase(*key_);
  key_.reset();
}

EventLoop::Watch::Watch(EventLoop& loop, int descriptor, Callback callback)
    : loop_(loop), descriptor_(descriptor) {
  checked(control(loop_.epoll_, EPOLL_CTL_ADD, descriptor_, EPOLLIN));
  loop_.watches_[descriptor_] = std::move(callback);
}

EventLoop::Watch::~Watch() {
  control(loop_.epoll_, EPOLL_CTL_DEL, descriptor_, 0);
  loop_.watches_.erase(descriptor_);
}

void EventLoop::Watch::watch_writing(bool is_wanted) {
  if (std::exchange(watches_writing_, is_wanted) == is_wanted) return;
  control(loop_.epoll_, EPOLL_CTL_MOD, descriptor_, is_wanted ? EPOLLIN | EPOLLOUT : EPOLLIN);
}

EventLoop::EventLoop(const Clock& clock)
    : clock_(clock), epoll_(checked(epoll_create1(EPOLL_CLOEXEC))), mailbox_(new Mailbox) {
  checked(control(epoll_, EPOLL_CTL_ADD, mailbox_->signal_.get(), EPOLLIN));
  thread_ = std::jthread([this](const std::stop_token& stop) {
    // Writing to a peer that has gone must be an error and not a signal, also inside OpenSSL.
    sigset_t broken_pipe;
    sigemptyset(&broken_pipe);
    sigaddset(&broken_pipe, SIGPIPE);
    pthread_sigmask(SIG_BLOCK, &broken_pipe, nullptr);
    while (!stop.stop_requested()) turn();
  });
}

EventLoop::~EventLoop() {
  thread_.request_stop();
  mailbox_->post([] {});
  thread_.join();
  mailbox_->take(/*closes=*/true);
}

void EventLoop::run(const Callback& callback) {
  const auto packaged = std::make_shared<std::packaged_task<void()>>(callback);
  std::future<void> done = packaged->get_future();
  mailbox_->post([packaged] { (*packaged)(); });
  done.get();
}

// Sockets come before timers, so that bytes which waited during a long turn are not taken for
// silence.
void EventLoop::turn() {
  const int timeout =
      timers_.empty() ? -1 : std::ceil(clock_.nap_before(timers_.begin()->first.first).count());
  std::array<epoll_event, 64> events;
  const int count = epoll_wait(epoll_.get(), events.data(), events.size(), timeout);
  for (int i = 0; i < count; ++i) {
    const int descriptor = events[i].data.fd;
    // The callback is copied, since it may destroy its Watch.
    if (watches_.contains(descriptor)) run_guarded(Callback(watches_[descriptor]));
  }
  for (const Callback& callback : mailbox_->take(/*closes=*/false)) run_guarded(callback);
  run_due_timers();
}

// A timer that is set meanwhile waits for the next turn, so that it cannot starve the sockets.
void EventLoop::run_due_timers() {
  const Timer::Key last{now(), timers_set_};
  while (!timers_.empty() && timers_.begin()->first <= last) {
    Timer& timer = *timers_.begin()->second;
    timer.clear();
    run_guarded(Callback(timer.callback_));
  }
}

}  // namespace cuzk
