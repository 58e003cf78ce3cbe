// The settings of the CUDA backend. This header needs no CUDA.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <vector>

#include "base/timer.h"

namespace cuzk {

// Every circuit proves in this much card memory, with WinningPoSt's lane and the driver's share.
constexpr uint64_t kLeastCardBytes = uint64_t{7} << 30;

// The driver and the transfers' buffers take at most this much of a card. A memory limit covers it.
constexpr uint64_t kContextBytes = uint64_t{896} << 20;

// What one card has in place of the fields of CudaOptions with the same names.
struct CardLimits {
  uint64_t memory_limit = 0;
  std::optional<uint64_t> reserve;
  std::optional<Milliseconds> idle_release;
};

struct CudaOptions {
  // A device for each. Those that name the same card have equal shares of it.
  std::vector<int> ordinals = {0};
  // The most that a device takes of its card, in bytes; 0 means no limit.
  uint64_t memory_limit = 0;
  // What a card leaves to other programs. By default 8 GiB if it has 20 GB or more, else nothing.
  std::optional<uint64_t> reserve;
  // Host memory for the points that do not fit, for all devices together.
  uint64_t pinned_limit = 0;
  // A key that has had no task for this long gives up its memory to those that have.
  Milliseconds min_idle = std::chrono::minutes(5);
  // A device that has had no work for this long gives its memory back. Milliseconds::max() means
  // never. That is the default, except for 10 s on a card whose default reserve is nothing.
  std::optional<Milliseconds> idle_release{};
  std::map<int, CardLimits> limits_of_card{};  // By ordinal.
  // If it is false, the card is never measured and no plan is tried out, so all runs plan alike.
  bool tunes = true;
  bool always_residues = false;  // Lets a test run them on a card that would not choose them.
  Milliseconds measure_every = std::chrono::minutes(10);
  // The most bytes a second that a device moves between the host and its card. Zero means no limit.
  uint64_t link_limit = 0;
};

}  // namespace cuzk
