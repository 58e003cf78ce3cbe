// Poseidon's rounds in the form that hashes fastest, for the card and for the host's vector units.
//
// Every round multiplies the state by a fixed matrix, adds constants, and raises some of the
// results to the fifth power. During the partial rounds, all elements but the first are kept in
// another basis: the one in which the matrix only moves each of them one place on. Such a round
// therefore computes just two new elements. The first goes through the S-box, and the last old one
// drops out.
#pragma once

#include <array>

#include "math/matrix.h"

namespace cuzk {

struct PoseidonSchedule {
  // What a round does. Every old element moves one place on, and the new ones then take the first
  // places.
  struct Step {
    matrices::Matrix matrix;  // A row for each new element.
    size_t boxed;             // How many old elements, from the first on, came from an S-box.
    size_t sboxes;            // How many new elements, from the first on, go through the S-box.
  };
  // The last step is row 1 of a full one, and its only element is the digest.
  enum StepName : uint8_t { kFull, kEnter, kPartial, kLeave, kLast, kStepCount };

  struct Round {
    StepName step;
    matrices::Vector constants;  // One for each new element, added before the S-box.
  };

  // The state's first element starts as PoseidonTag::kMerkleTree.
  explicit PoseidonSchedule(size_t arity);

  // The first round adds these to (0, inputs...), and applies the S-box to every element.
  matrices::Vector first_constants;
  std::array<Step, kStepCount> steps;
  std::vector<Round> later_rounds;
};

}  // namespace cuzk
