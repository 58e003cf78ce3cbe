// Loads keys ahead of their jobs: every WinningPoSt key that is in the folder, then a given list.
#pragma once

#include "engine/engine.h"

namespace cuzk {

class Preloader {
 public:
  Preloader(Engine& engine, std::vector<CircuitId> listed, bool warms_up, Subscriber subscriber)
      : engine_(engine),
        listed_(std::move(listed)),
        warms_up_(warms_up),
        subscriber_(std::move(subscriber)) {}

  // To be called again and again. A key that is downloading is left for a later call. A listed key
  // is tried once, and a WinningPoSt key once each time that its files change.
  void poll(const std::stop_token& stop);

 private:
  // The size and time of each of a key's two files.
  using Stamp = std::array<std::pair<uintmax_t, std::filesystem::file_time_type>, 2>;

  std::optional<Stamp> stamp_of(CircuitId id) const;
  void load(CircuitId id, const std::stop_token& stop);

  Engine& engine_;
  std::vector<CircuitId> listed_;
  bool warms_up_;
  Subscriber subscriber_;
  std::map<CircuitId, Stamp> tried_;
};

}  // namespace cuzk
