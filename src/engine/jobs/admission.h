// Decides whether a request's bytes may come into memory. A frontend asks before it reads a body,
// so that a call which has to wait does so in its caller's memory and not in ours.
#pragma once

#include <memory>

#include "base/outcome.h"
#include "engine/jobs/job_class.h"

namespace cuzk {

// Each kind has its own queue of asks, served in order. A kind that holds nothing is always granted
// its next request, so no kind can block another. Small requests with a deadline have queues and a
// reserve of their own, so large uploads that stall do not hold them up. JobClass has the other
// limits. Any thread may call it.
class Admission {
  struct State;

 public:
  // Permission to hold some bytes, until it is destroyed. It may outlive the Admission.
  class Grant {
   public:
    Grant() = default;
    Grant(Grant&& other) noexcept = default;
    Grant& operator=(Grant&& other) noexcept;
    ~Grant();

    explicit operator bool() const { return state_ != nullptr; }
    uint64_t bytes() const { return state_ ? bytes_ : 0; }
    // Gives back whatever it holds beyond `bytes`.
    void shrink_to(uint64_t bytes);

   private:
    friend class Admission;
    Grant(std::shared_ptr<State> state, size_t queue, uint64_t bytes)
        : state_(std::move(state)), queue_(queue), bytes_(bytes) {}

    std::shared_ptr<State> state_;
    size_t queue_ = 0;
    uint64_t bytes_ = 0;
  };

  // `host_bytes` is the budget for requests and witnesses together.
  explicit Admission(uint64_t host_bytes);
  Admission(const Admission&) = delete;
  Admission& operator=(const Admission&) = delete;
  // Answers the pending asks with kStopping.
  ~Admission();

  // Calls `reply` exactly once, with no lock held: with the grant, or with kCancelled if `stop`
  // withdraws the ask first. It runs on this thread, or later on whichever thread frees the bytes
  // or requests the stop, so it must neither block nor throw.
  void ask(ProofKind kind, uint64_t bytes, const std::stop_token& stop, Reply<Grant> reply);
  // Counts bytes that are in memory already, even past the limits.
  Grant take(ProofKind kind, uint64_t bytes);
  // The engine calls this to say how much of the budget witnesses hold.
  void set_witness_bytes(uint64_t bytes);

  uint64_t granted_bytes() const;
  size_t pending_asks() const;
  // Whether a request with a deadline is among them.
  bool holds_back_a_deadline() const;

 private:
  std::shared_ptr<State> state_;
};

}  // namespace cuzk
