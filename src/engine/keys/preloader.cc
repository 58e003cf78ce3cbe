#include "engine/keys/preloader.h"

#include "filecoin/samples/sample.h"

namespace cuzk {

std::vector<Preloader::Wish> Preloader::resident_keys(std::span<const CircuitId> listed,
                                                      bool warms_up) {
  std::vector<Wish> wishes;
  for (const JobClass& of : kJobClasses) {
    if (of.key != KeyStanding::kResident) continue;
    for (const SectorSize size : kSectorSizes) {
      const CircuitId id{of.kind, size};
      wishes.push_back({id, std::ranges::count(listed, id) > 0, warms_up});
    }
  }
  return wishes;
}

std::vector<Preloader::Wish> Preloader::other_keys(std::span<const CircuitId> listed) {
  std::vector<Wish> wishes;
  for (const CircuitId id : listed) {
    if (class_of(id.kind).key != KeyStanding::kResident) wishes.push_back({id});
  }
  return wishes;
}

void Preloader::poll(const std::vector<Wish>& wishes, const std::stop_token& stop) {
  // A key that is no longer wanted must not keep the engine unhealthy.
  std::erase_if(tried_, [&](const auto& tried) {
    if (std::ranges::count(wishes, tried.first, &Wish::id) > 0) return false;
    if (!tried.second.failure.empty()) report(tried.first, "");
    return true;
  });
  for (const Wish& wish : wishes) {
    if (stop.stop_requested()) return;
    const KeyFiles files = folder_.look(wish.id);
    const bool has_device = hub_.peek([&] {
      return std::ranges::any_of(hub_.scheduler.devices(),
                                 [&](auto& device) { return device.takes(wish.id.kind); });
    });
    if (!wish.is_required && (files.state == KeyState::kAbsent || !has_device)) {
      // If nobody asked for the key, removing its bad files makes the engine healthy again.
      if (tried_.erase(wish.id) > 0) report(wish.id, "");
    } else if (files.state != KeyState::kDownloading && is_due(wish.id, files.stamp)) {
      load(wish, files.stamp, stop);
    }
  }
}

bool Preloader::is_due(CircuitId id, const KeyStamp& stamp) const {
  if (!tried_.contains(id)) return true;
  const Try& last = tried_.at(id);
  if (last.stamp != stamp) return true;
  if (!last.failure.empty()) return last.again_at <= hub_.clock.now();
  return last.discards != hub_.peek([&] { return keys_.times_discarded(id); });
}

void Preloader::load(const Wish& wish, const KeyStamp& stamp, const std::stop_token& stop) {
  const CircuitId id = wish.id;
  Try now{stamp, hub_.peek([&] { return keys_.times_discarded(id); })};
  const Milliseconds start = hub_.clock.now();
  const std::optional<Error> failure = failure_of([&] {
    wait_for_reply<bool>([&](const Reply<bool>& reply) {
      keys_.preload(id, stop, reply, /*waits_for_download=*/false);
    });
    if (wish.warms_up) warm_up(id, stop);
  });
  if (stop.stop_requested() || (failure && failure->code() == ErrorCode::kBusy)) return;
  if (failure) {
    now.failure = failure->what();
    const Milliseconds end = hub_.clock.now();
    now.again_at = end + std::clamp<Milliseconds>(20 * (end - start), kLeastPause, kLongestPause);
  }
  if (!failure || now.failure != tried_[id].failure) report(id, now.failure);
  tried_[id] = std::move(now);
}

void Preloader::warm_up(CircuitId id, const std::stop_token& stop) {
  const auto result = wait_for_reply<JobResult>([&](const Reply<JobResult>& reply) {
    jobs_.submit({"", Priority::kLow, make_sample(id, {}, hub_.pool), /*ignores_queue_limit=*/true},
                 {}, stop, reply, /*is_a_warm_up=*/true);
  });
  if (result.error) throw Error(*result.error);
}

void Preloader::report(CircuitId id, const std::string& failure) {
  hub_.peek([&] { keys_.set_preload_failed(id, !failure.empty()); });
  hub_.events.push(failure.empty() ? Event(Preloaded{id}) : Event(PreloadFailed{id, failure}));
}

}  // namespace cuzk
