// Divides a card's memory between the work arena and the points of the loaded keys.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

namespace cuzk::gpu {

// Sizes of the arena for one circuit's tasks, from the smallest to the largest.
struct ArenaNeeds {
  size_t least = 0;   // They can run at all.
  size_t enough = 0;  // No part of a vector has to wait on the host.
  size_t roomy = 0;   // Two whole vectors fit.
  size_t best = 0;    // More gains nothing.
  // The bytes of H that may come over the link for each partition, so that the arena can be roomy.
  size_t cheap_to_stream = 0;
};

// For H, L, A and B.
using VectorBytes = std::array<size_t, 4>;

struct KeyDemand {
  enum class State : uint8_t {
    kActive,
    kIdle,   // It keeps what no active key wants, and gets no more.
    kFixed,  // It keeps what it has.
  };

  State state = State::kActive;
  size_t tables = 0;
  ArenaNeeds arena;
  bool rereads_h = false;
  VectorBytes whole{};
  VectorBytes hot{};  // Now.
};

struct MemoryPlan {
  size_t arena = 0;
  std::vector<VectorBytes> hot;  // For each key.
};

// What saves most comes first. A value that waits on the host crosses the link twice, so the arena
// first gets enough to avoid that. Then come an H that every partition reads and a roomy arena, and
// last the other points. Earlier keys go before later ones. None of that uses the last `spare`
// bytes. Nothing if the budget does not hold the keys' tables and their least arena.
std::optional<MemoryPlan> plan_memory(size_t budget, size_t spare, std::span<const KeyDemand> keys);

}  // namespace cuzk::gpu
