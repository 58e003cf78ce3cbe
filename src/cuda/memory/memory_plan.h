// Divides a card's memory between the arena, in which tasks work, and the points of the loaded
// keys. A point that is on the card is "hot". The others come over the link each time they are
// needed.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "r1cs/key_layout.h"

namespace cuzk::gpu {

// A proof reads these of a key's vectors. It never reads B in G1.
inline constexpr std::array kProofVectors = {KeyVector::kH, KeyVector::kL, KeyVector::kA,
                                             KeyVector::kB2};

// A number of bytes for each of kProofVectors.
struct VectorBytes {
  size_t& operator[](KeyVector vector) { return this->*field_of(vector); }
  size_t operator[](KeyVector vector) const { return this->*field_of(vector); }
  size_t for_sums() const { return l + a + b; }
  size_t total() const { return h + for_sums(); }
  friend bool operator==(const VectorBytes&, const VectorBytes&) = default;

  size_t h = 0;
  size_t l = 0;
  size_t a = 0;
  size_t b = 0;

 private:
  static size_t VectorBytes::*field_of(KeyVector vector) {
    if (vector == KeyVector::kH) return &VectorBytes::h;
    if (vector == KeyVector::kL) return &VectorBytes::l;
    return vector == KeyVector::kA ? &VectorBytes::a : &VectorBytes::b;
  }
};

// Sizes of the arena for some tasks, from the smallest to the largest.
struct ArenaSizes {
  size_t least = 0;   // They can run at all.
  size_t enough = 0;  // No part of a quotient's vectors has to wait on the host.
  size_t roomy = 0;   // A quotient has room for two whole vectors.
  size_t best = 0;    // More gains nothing.
};

// What one circuit's tasks need. The two passes of the sums are those of prover/gathered_sums.cc.
struct TaskNeeds {
  // The sizes for all the tasks together. From `enough` up, they include the side lane's part.
  ArenaSizes arena() const;

  ArenaSizes quotient;
  size_t best_one_pass = 0;  // Sums that take one pass gain nothing from a larger arena.
  size_t first_pass = 0;     // It is zero if the circuit's sums cannot take two passes.
  size_t least_second_pass = 0;
  size_t best_second_pass = 0;
  // A quotient is hardly slower if this many bytes of H come over the link while it works.
  size_t cheap_to_stream = 0;
};

struct KeyDemand {
  enum class State : uint8_t {
    kActive,
    kIdle,   // It has had no task for a while. It keeps only points whose room no active key wants.
    kFixed,  // It is being loaded, so its hot points cannot change.
  };

  State state = State::kActive;
  size_t tables = 0;  // The bytes that it always has on the card, mostly its circuit's tables.
  TaskNeeds tasks;
  bool rereads_h = false;  // A job has several partitions, each of which reads H.
  VectorBytes whole;       // The sizes of its vectors.
  VectorBytes hot;         // What it has on the card now.
};

// How a job's sums are computed.
enum class SumsRoute : uint8_t {
  kOnePass,    // They have the whole arena, and read each vector once.
  kTwoPasses,  // They have the whole arena, and make two passes for each vector.
  // The first passes, which wait for the link, run in the side lane beside the quotients. Each
  // second pass borrows the main lane's part of the arena between two quotients.
  kFirstPassesBeside,
  // Both passes run in the side lane, and quotients fill the gaps between their kernels.
  kBothPassesBeside,
};

struct KeyPlan {
  VectorBytes hot;
  SumsRoute route = SumsRoute::kOnePass;
  // The side lane's part of the arena while it has a task. Zero means no side lane.
  size_t side = 0;
};

struct MemoryPlan {
  size_t arena = 0;
  std::vector<KeyPlan> keys;  // In the order of the demands.
};

// Every key gets its tables, and the arena its least size. Returns nothing if the budget does not
// hold even those. The rest of the budget, less `spare` bytes, is given out in order of benefit,
// and to earlier keys before later ones. Once one use gets less than it wants, all later uses get
// none.
std::optional<MemoryPlan> plan_memory(size_t budget, size_t spare, std::span<const KeyDemand> keys);

// The plan that changes nothing: the arena has this size, and each key keeps the points that it
// has.
MemoryPlan plan_as_held(size_t arena, std::span<const KeyDemand> keys);

}  // namespace cuzk::gpu
