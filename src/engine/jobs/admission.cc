#include "engine/jobs/admission.h"

#include <map>
#include <mutex>
#include <utility>

namespace cuzk {

struct Admission::State : std::enable_shared_from_this<State> {
  using Lock = std::unique_lock<std::mutex>;

  static constexpr uint64_t kSmallBytes = 256 << 10;
  static constexpr uint64_t kSmallReserve = 16 << 20;

  struct Ask {
    uint64_t bytes = 0;
    Reply<Grant> reply;
    // Destroying it waits for a withdrawal that is running, so that must happen without the lock.
    std::optional<std::stop_callback<std::function<void()>>> on_stop;
  };
  struct Queue {
    // The key is the ask's number, so the oldest is first.
    std::map<uint64_t, std::shared_ptr<Ask>> pending;
    size_t grants = 0;
    uint64_t bytes = 0;
  };

  explicit State(uint64_t host_bytes) : total(host_bytes) {}

  // Each class has two queues, of which the second is for small requests.
  static size_t queue_for(ProofKind kind, uint64_t bytes) {
    return 2 * class_index(kind) + (class_of(kind).has_deadline && bytes <= kSmallBytes ? 1 : 0);
  }

  Grant grant(size_t queue, uint64_t bytes) {
    ++queues[queue].grants;
    queues[queue].bytes += bytes;
    request_bytes += bytes;
    return {shared_from_this(), queue, bytes};
  }

  // Returns the queue whose oldest ask can be granted now. The shared room goes by priority and
  // then age, and nobody passes an ask that waits for it, or large requests would never get their
  // turn.
  std::optional<size_t> next_queue() {
    std::optional<size_t> first;
    const auto order = [this](size_t index) {
      return std::pair(-static_cast<int>(kJobClasses[index / 2].priority),
                       queues[index].pending.begin()->first);
    };
    for (size_t index = 0; index < queues.size(); ++index) {
      const Queue& queue = queues[index];
      if (queue.pending.empty()) continue;
      const uint64_t bytes = queue.pending.begin()->second->bytes;
      const uint64_t reserve =
          index % 2 == 1 ? kSmallReserve : kJobClasses[index / 2].reserved_bytes;
      if (queue.grants == 0 || queue.bytes + bytes <= reserve) return index;
      if (!first || order(index) < order(*first)) first = index;
    }
    if (!first) return std::nullopt;
    const JobClass& of = kJobClasses[*first / 2];
    const uint64_t requests = request_bytes + queues[*first].pending.begin()->second->bytes;
    const bool fits =
        requests <= of.request_limit(total) && requests + witness_bytes <= of.host_limit(total);
    return fits ? first : std::nullopt;
  }

  // Grants what can be granted. A reply that drops its grant comes back here; the outer call then
  // does the work, so that a long queue does not become a deep recursion.
  void serve(Lock lock) {
    static thread_local const State* serving = nullptr;
    if (serving == this) return;
    const State* const outer = std::exchange(serving, this);
    while (const std::optional<size_t> queue = next_queue()) {
      auto& pending = queues[*queue].pending;
      std::shared_ptr<Ask> ask = std::move(pending.extract(pending.begin()).mapped());
      Grant granted = grant(*queue, ask->bytes);
      lock.unlock();
      ask->reply(std::move(granted));
      ask.reset();
      lock.lock();
    }
    serving = outer;
  }

  void withdraw(size_t queue, uint64_t number, const Error& why) {
    Lock lock(mutex);
    auto node = queues[queue].pending.extract(number);
    lock.unlock();
    if (!node) return;
    node.mapped()->reply(why);
    serve(Lock(mutex));
  }

  void give_back(size_t queue, uint64_t bytes, size_t grants) {
    Lock lock(mutex);
    queues[queue].grants -= grants;
    queues[queue].bytes -= bytes;
    request_bytes -= bytes;
    serve(std::move(lock));
  }

  const uint64_t total;
  std::mutex mutex;
  std::array<Queue, 2 * kJobClasses.size()> queues;
  uint64_t request_bytes = 0;
  uint64_t witness_bytes = 0;
  uint64_t asks = 0;
};

Admission::Grant& Admission::Grant::operator=(Grant&& other) noexcept {
  const Grant old(std::move(*this));
  state_ = std::move(other.state_);
  queue_ = other.queue_;
  bytes_ = other.bytes_;
  return *this;
}

Admission::Grant::~Grant() {
  if (state_) state_->give_back(queue_, bytes_, 1);
}

void Admission::Grant::shrink_to(uint64_t bytes) {
  if (bytes < this->bytes()) state_->give_back(queue_, std::exchange(bytes_, bytes) - bytes, 0);
}

Admission::Admission(uint64_t host_bytes) : state_(std::make_shared<State>(host_bytes)) {}

Admission::~Admission() {
  for (State::Queue& queue : state_->queues) {
    State::Lock lock(state_->mutex);
    const auto pending = std::exchange(queue.pending, {});
    lock.unlock();
    for (const auto& [number, ask] : pending) {
      ask->reply(Error(ErrorCode::kStopping, "the daemon is stopping"));
    }
  }
}

void Admission::ask(ProofKind kind, uint64_t bytes, const std::stop_token& stop,
                    Reply<Grant> reply) {
  const auto ask = std::make_shared<State::Ask>();
  ask->bytes = bytes;
  ask->reply = std::move(reply);
  const size_t queue = State::queue_for(kind, bytes);
  State::Lock lock(state_->mutex);
  const uint64_t number = ++state_->asks;
  state_->queues[queue].pending[number] = ask;
  lock.unlock();
  ask->on_stop.emplace(stop, [state = state_, queue, number] {
    // The pointer is copied, since the withdrawal destroys this callback.
    std::shared_ptr(state)->withdraw(queue, number, Error(ErrorCode::kCancelled, "cancelled"));
  });
  state_->serve(State::Lock(state_->mutex));
}

Admission::Grant Admission::take(ProofKind kind, uint64_t bytes) {
  const State::Lock lock(state_->mutex);
  return state_->grant(State::queue_for(kind, bytes), bytes);
}

void Admission::set_witness_bytes(uint64_t bytes) {
  State::Lock lock(state_->mutex);
  state_->witness_bytes = bytes;
  state_->serve(std::move(lock));
}

uint64_t Admission::granted_bytes() const {
  const State::Lock lock(state_->mutex);
  return state_->request_bytes;
}

size_t Admission::pending_asks() const {
  const State::Lock lock(state_->mutex);
  size_t count = 0;
  for (const State::Queue& queue : state_->queues) count += queue.pending.size();
  return count;
}

bool Admission::holds_back_a_deadline() const {
  const State::Lock lock(state_->mutex);
  for (size_t index = 0; index < state_->queues.size(); ++index) {
    if (kJobClasses[index / 2].has_deadline && !state_->queues[index].pending.empty()) return true;
  }
  return false;
}

}  // namespace cuzk
