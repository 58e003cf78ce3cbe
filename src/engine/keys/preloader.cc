#include "engine/keys/preloader.h"

#include <algorithm>

namespace cuzk {
namespace {

constexpr Milliseconds kLongestPause = std::chrono::minutes(10);

}  // namespace

std::vector<Preloader::Wish> Preloader::winning_keys(std::span<const CircuitId> listed) {
  std::vector<Wish> wishes;
  for (const SectorSize size : kSectorSizes) {
    const CircuitId id{ProofKind::kWinning, size};
    wishes.push_back({id, std::ranges::count(listed, id) > 0});
  }
  return wishes;
}

std::vector<Preloader::Wish> Preloader::other_keys(std::span<const CircuitId> listed) {
  std::vector<Wish> wishes;
  for (const CircuitId id : listed) {
    if (id.kind != ProofKind::kWinning) wishes.push_back({id});
  }
  return wishes;
}

void Preloader::poll(const std::stop_token& stop) {
  for (const auto& [id, is_required] : wishes_) {
    const std::optional<Stamp> stamp = stamp_of(id);
    if (!stamp && !is_required) {
      // Removing a bad key that nobody asked for mends its fault too.
      if (tried_.erase(id) > 0) subscriber_(Preloaded{id});
    } else if (is_due(id, stamp) && !engine_.keys().is_downloading(id)) {
      load(id, stamp, stop);
    }
  }
}

bool Preloader::is_due(CircuitId id, const std::optional<Stamp>& stamp) const {
  if (!tried_.contains(id)) return true;
  const Try& last = tried_.at(id);
  if (last.stamp != stamp) return true;
  return last.failure.empty() ? last.discards != engine_.keys().times_discarded(id)
                              : last.since.elapsed() >= last.pause;
}

std::optional<Preloader::Stamp> Preloader::stamp_of(CircuitId id) const {
  Stamp stamp;
  const auto paths = engine_.keys().files_of(id);
  for (size_t i = 0; i < paths.size(); ++i) {
    std::error_code error;
    stamp[i].first = file_size(paths[i], error);
    if (!error) stamp[i].second = last_write_time(paths[i], error);
    if (error) return std::nullopt;
  }
  return stamp;
}

void Preloader::load(CircuitId id, const std::optional<Stamp>& stamp, const std::stop_token& stop) {
  Try now{stamp, engine_.keys().times_discarded(id)};
  try {
    engine_.keys().acquire(id, stop);
    if (warms_up_ && id.kind == ProofKind::kWinning) engine_.warm_up(id, stop);
    subscriber_(Preloaded{id});
  } catch (const std::exception& error) {
    if (stop.stop_requested()) return;
    now.failure = error.what();
    now.pause = std::max(least_pause_, std::min(20 * now.since.lap(), kLongestPause));
    if (now.failure != tried_[id].failure) subscriber_(PreloadFailed{id, now.failure});
  }
  tried_[id] = std::move(now);
}

}  // namespace cuzk
