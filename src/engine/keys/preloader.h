// Loads keys ahead of their jobs, and again after a fault.
#pragma once

#include "engine/engine.h"

namespace cuzk {

// One thread at a time may call it.
class Preloader {
 public:
  struct Wish {
    CircuitId id;
    bool is_required = true;  // Else it is passed over while its files are not there.
  };

  // The WinningPoSt key of every size, which is required if it is listed.
  static std::vector<Wish> winning_keys(std::span<const CircuitId> listed);
  static std::vector<Wish> other_keys(std::span<const CircuitId> listed);

  // A key that failed is tried again after `least_pause`, or later if it was slow to fail.
  Preloader(Engine& engine, std::vector<Wish> wishes, bool warms_up, Subscriber subscriber,
            Milliseconds least_pause = std::chrono::minutes(1))
      : engine_(engine),
        wishes_(std::move(wishes)),
        warms_up_(warms_up),
        subscriber_(std::move(subscriber)),
        least_pause_(least_pause) {}

  // To be called again and again. A key that is downloading is left for a later call. One that is
  // not loaded is tried when its files change, or a job has found a fault in it.
  void poll(const std::stop_token& stop);

 private:
  // The size and time of each of a key's two files.
  using Stamp = std::array<std::pair<uintmax_t, std::filesystem::file_time_type>, 2>;

  struct Try {
    std::optional<Stamp> stamp;
    size_t discards = 0;
    std::string failure;  // Empty if it succeeded.
    Stopwatch since;
    Milliseconds pause{};
  };

  std::optional<Stamp> stamp_of(CircuitId id) const;
  bool is_due(CircuitId id, const std::optional<Stamp>& stamp) const;
  void load(CircuitId id, const std::optional<Stamp>& stamp, const std::stop_token& stop);

  Engine& engine_;
  std::vector<Wish> wishes_;
  bool warms_up_;
  Subscriber subscriber_;
  Milliseconds least_pause_;
  std::map<CircuitId, Try> tried_;
};

}  // namespace cuzk
