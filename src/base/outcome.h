// The answer to a call that does not block: a value or an error, given to a callback.
#pragma once

#include <functional>
#include <future>
#include <variant>

#include "base/error.h"

namespace cuzk {

template <class T>
class Outcome {
 public:
  Outcome(T value) : held_(std::in_place_index<0>, std::move(value)) {}
  Outcome(Error error) : held_(std::in_place_index<1>, std::move(error)) {}

  // Null if there is a value.
  const Error* error() const { return std::get_if<1>(&held_); }
  // Throws the error if there is one.
  T& value() {
    if (error() != nullptr) throw Error(*error());
    return std::get<0>(held_);
  }

 private:
  std::variant<T, Error> held_;
};

template <class T>
using Reply = std::function<void(Outcome<T>)>;

// Calls `start` with a Reply<T>, blocks until that is called, and returns or throws its outcome. If
// the Reply is destroyed without a call, as when its holder runs out of memory, it throws too.
template <class T, class Start>
T wait_for_reply(const Start& start) try {
  auto promise = std::make_shared<std::promise<Outcome<T>>>();
  std::future<Outcome<T>> future = promise->get_future();
  start(Reply<T>(
      [own = std::move(promise)](Outcome<T> outcome) { own->set_value(std::move(outcome)); }));
  return std::move(future.get().value());
} catch (const std::future_error&) {
  fail(ErrorCode::kInternal, "a call was dropped before it had an answer");
}

}  // namespace cuzk
