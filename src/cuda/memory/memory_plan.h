// Divides a card's memory between the work arena and the points of the loaded keys.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

namespace cuzk::gpu {

// The arena in which a circuit's tasks can run at all, and the one past which they gain nothing.
struct ArenaNeeds {
  size_t least = 0;
  size_t best = 0;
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

// What saves most comes first: an H that every partition reads, then a roomy arena, then the other
// points. Earlier keys go before later ones. None of that uses the last `spare` bytes.
// Nothing if the budget does not hold the keys' tables and their least arena.
std::optional<MemoryPlan> plan_memory(size_t budget, size_t spare, std::span<const KeyDemand> keys);

}  // namespace cuzk::gpu
