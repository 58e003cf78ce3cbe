#include "r1cs/assigner.h"

#include <algorithm>
#include <atomic>

namespace cuzk {

Assigner::Assigner(const Circuit& circuit, Witness& witness, KnownHashes& hashes, ThreadPool& pool,
                   const std::stop_token& stop, const Position& start)
    : circuit_(circuit),
      witness_(witness),
      hashes_(hashes),
      stored_(witness.stored(circuit).view()),
      pool_(pool),
      stop_(stop) {
  move_to(start);
}

Num Assigner::hash(const Fr& tag, std::span<const Num> inputs, const std::function<Num()>& body) {
  // This many cover a PoRep, and bound the memory for a WindowPoSt's 235,000 hashes.
  constexpr size_t kMostKnown = 4096;
  if (witness_.form != WitnessForm::kWhole) return body();
  std::string key(reinterpret_cast<const char*>(&tag), sizeof(Fr));
  for (const Num& input : inputs)
    key.append(reinterpret_cast<const char*>(&input.value), sizeof(Fr));

  std::unique_lock lock(hashes_.mutex);
  if (const auto known = hashes_.places.find(key); known != hashes_.places.end()) {
    const Range place = known->second;
    lock.unlock();
    if (wide_ + place.size() > witness_.wide.size()) fail_to_match();
    std::copy_n(&witness_.wide[place.begin], place.size(), &witness_.wide[wide_]);
    wide_ += place.size();
    return {skip(place.size()).variable, witness_.wide[wide_ - 1]};
  }
  lock.unlock();
  const uint32_t first = wide_;
  const Num digest = body();
  lock.lock();
  if (hashes_.places.size() < kMostKnown)
    hashes_.places.emplace(std::move(key), Range{first, wide_});
  return digest;
}

void Assigner::flush_shared_word() {
  if (variable_ / 64 >= witness_.bits.size()) fail_to_match();
  if (word_ == 0) return;
  std::atomic_ref(witness_.bits[variable_ / 64])
      .fetch_or(std::exchange(word_, 0), std::memory_order_relaxed);
}

void Assigner::move_to(const Position& position) {
  variable_ = circuit_.publics + position.privates;
  first_word_ = variable_ / 64;
  wide_ = stored_.rank(variable_);
  public_ = position.publics;
}

void Assigner::finish_at(const Position& position) {
  flush_shared_word();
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
