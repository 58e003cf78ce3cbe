#include "engine/preloader.h"

#include <utility>

namespace cuzk {

void Preloader::poll(const std::stop_token& stop) {
  for (const SectorSize size : kSectorSizes) {
    const CircuitId id{ProofKind::kWinning, size};
    const std::optional<Stamp> stamp = stamp_of(id);
    if (!stamp || tried_[id] == *stamp || engine_.keys().is_downloading(id)) continue;
    tried_[id] = *stamp;
    std::erase(listed_, id);
    load(id, stop);
  }
  for (const CircuitId id : std::exchange(listed_, {})) {
    if (engine_.keys().is_downloading(id)) {
      listed_.push_back(id);
    } else {
      load(id, stop);
    }
  }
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

void Preloader::load(CircuitId id, const std::stop_token& stop) {
  try {
    engine_.keys().acquire(id, stop);
    if (warms_up_ && id.kind == ProofKind::kWinning) engine_.warm_up(id, stop);
  } catch (const std::exception& error) {
    if (!stop.stop_requested()) subscriber_(PreloadFailed{id, error.what()});
  }
}

}  // namespace cuzk
