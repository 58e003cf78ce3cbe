#include "r1cs/assigner.h"

#include <atomic>
#include <utility>

namespace cuzk {

Assigner::Assigner(const Circuit& circuit, Witness& witness, ThreadPool& pool,
                   const std::stop_token& stop, const Position& start)
    : circuit_(circuit),
      witness_(witness),
      stored_(witness.stored(circuit).view()),
      pool_(pool),
      stop_(stop) {
  move_to(start);
}

// Items of a parallel section do not start on word boundaries, so two may share a word.
void Assigner::flush_word() {
  if (variable_ / 64 >= witness_.bits.size()) fail_to_match();
  if (word_ == 0) return;
  std::atomic_ref(witness_.bits[variable_ / 64])
      .fetch_or(std::exchange(word_, 0), std::memory_order_relaxed);
}

void Assigner::move_to(const Position& position) {
  variable_ = circuit_.publics + position.privates;
  wide_ = stored_.rank(variable_);
  public_ = position.publics;
}

void Assigner::finish_at(const Position& position) {
  flush_word();
  const auto reached = std::tuple(variable_, wide_, public_);
  move_to(position);
  if (reached != std::tuple(variable_, wide_, public_)) fail_to_match();
}

std::span<const Position> Assigner::start_section(size_t count) {
  if (forks_used_ + count >= circuit_.forks.size()) fail_to_match();
  const auto forks = std::span(circuit_.forks).subspan(forks_used_, count + 1);
  forks_used_ += forks.size();
  finish_at(forks.front());
  return forks;
}

void Assigner::fail_to_match() {
  fail(ErrorCode::kInternal, "the witness does not have the shape of its circuit");
}

}  // namespace cuzk
