#include "engine/jobs/admission.h"

#include <map>
#include <mutex>
#include <utility>

namespace cuzk {

struct Admission::State : std::enable_shared_from_this<State> {
  using Lock = std::unique_lock<std::mutex>;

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

  Queue& queue_of(ProofKind kind) { return queues[class_index(kind)]; }

  Grant grant(ProofKind kind, uint64_t bytes) {
    ++queue_of(kind).grants;
    queue_of(kind).bytes += bytes;
    request_bytes += bytes;
    return {shared_from_this(), kind, bytes};
  }

  // Returns the class whose oldest ask can be granted now. The shared room goes by priority and
  // then age, and nobody passes an ask that waits for it, or large requests would never get their
  // turn.
  const JobClass* next_class() {
    const JobClass* first = nullptr;
    const auto order = [this](const JobClass& of) {
      return std::pair(-static_cast<int>(of.priority), queue_of(of.kind).pending.begin()->first);
    };
    for (const JobClass& of : kJobClasses) {
      const Queue& queue = queue_of(of.kind);
      if (queue.pending.empty()) continue;
      const uint64_t bytes = queue.pending.begin()->second->bytes;
      if (queue.grants == 0 || queue.bytes + bytes <= of.reserved_bytes) return &of;
      if (first == nullptr || order(of) < order(*first)) first = &of;
    }
    if (first == nullptr) return nullptr;
    const uint64_t requests = request_bytes + queue_of(first->kind).pending.begin()->second->bytes;
    const bool fits = requests <= first->request_limit(total) &&
                      requests + witness_bytes <= first->host_limit(total);
    return fits ? first : nullptr;
  }

  // Grants what can be granted. A reply that drops its grant comes back here; the outer call then
  // does the work, so that a long queue does not become a deep recursion.
  void serve(Lock lock) {
    static thread_local const State* serving = nullptr;
    if (serving == this) return;
    const State* const outer = std::exchange(serving, this);
    while (const JobClass* of = next_class()) {
      auto& pending = queue_of(of->kind).pending;
      std::shared_ptr<Ask> ask = std::move(pending.extract(pending.begin()).mapped());
      Grant granted = grant(of->kind, ask->bytes);
      lock.unlock();
      ask->reply(std::move(granted));
      ask.reset();
      lock.lock();
    }
    serving = outer;
  }

  void withdraw(ProofKind kind, uint64_t number, const Error& why) {
    Lock lock(mutex);
    auto node = queue_of(kind).pending.extract(number);
    lock.unlock();
    if (!node) return;
    node.mapped()->reply(why);
    serve(Lock(mutex));
  }

  void give_back(ProofKind kind, uint64_t bytes, size_t grants) {
    Lock lock(mutex);
    queue_of(kind).grants -= grants;
    queue_of(kind).bytes -= bytes;
    request_bytes -= bytes;
    serve(std::move(lock));
  }

  const uint64_t total;
  std::mutex mutex;
  std::array<Queue, kJobClasses.size()> queues;
  uint64_t request_bytes = 0;
  uint64_t witness_bytes = 0;
  uint64_t asks = 0;
};

Admission::Grant& Admission::Grant::operator=(Grant&& other) noexcept {
  const Grant old(std::move(*this));
  state_ = std::move(other.state_);
  kind_ = other.kind_;
  bytes_ = other.bytes_;
  return *this;
}

Admission::Grant::~Grant() {
  if (state_) state_->give_back(kind_, bytes_, 1);
}

void Admission::Grant::shrink_to(uint64_t bytes) {
  if (bytes < this->bytes()) state_->give_back(kind_, std::exchange(bytes_, bytes) - bytes, 0);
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
  State::Lock lock(state_->mutex);
  const uint64_t number = ++state_->asks;
  state_->queue_of(kind).pending[number] = ask;
  lock.unlock();
  ask->on_stop.emplace(stop, [state = state_, kind, number] {
    // The pointer is copied, since the withdrawal destroys this callback.
    std::shared_ptr(state)->withdraw(kind, number, Error(ErrorCode::kCancelled, "cancelled"));
  });
  state_->serve(State::Lock(state_->mutex));
}

Admission::Grant Admission::take(ProofKind kind, uint64_t bytes) {
  const State::Lock lock(state_->mutex);
  return state_->grant(kind, bytes);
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

}  // namespace cuzk
