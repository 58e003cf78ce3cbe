// A base for objects that live on an event loop and wait for work that is done elsewhere.
#pragma once

#include <stop_token>
#include <tuple>

#include "net/event_loop.h"

namespace cuzk::lotus {

// It is made, used and destroyed on the loop's thread. Destroying it cancels what it waits for.
class LoopBound {
 public:
  LoopBound(const LoopBound&) = delete;
  LoopBound& operator=(const LoopBound&) = delete;

 protected:
  explicit LoopBound(EventLoop& loop) : mailbox_(loop.mailbox()) {}
  ~LoopBound() { end_.request_stop(); }

  // It is stopped when this object is destroyed.
  std::stop_token lifetime() const { return end_.get_token(); }

  // Returns a function that any thread may call at any time. It has `callback` run later on the
  // loop with the same arguments, unless this object has gone by then.
  template <class Callback>
  auto on_loop(Callback callback) const {
    return [mailbox = mailbox_, lifetime = lifetime(), callback](auto... arguments) {
      const auto held =
          std::make_shared<std::tuple<decltype(arguments)...>>(std::move(arguments)...);
      mailbox->post([lifetime, callback, held] {
        if (!lifetime.stop_requested()) std::apply(callback, std::move(*held));
      });
    };
  }

 private:
  std::shared_ptr<EventLoop::Mailbox> mailbox_;
  std::stop_source end_;
};

}  // namespace cuzk::lotus
