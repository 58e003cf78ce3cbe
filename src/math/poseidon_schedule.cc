#include "math/poseidon_schedule.h"

#include <algorithm>
#include <utility>

#include "math/poseidon.h"

namespace cuzk {
namespace {

using matrices::Matrix;
using matrices::times;
using matrices::Vector;

// Without its S-box, a partial round takes (y, z) to (..., b y + A z). Let q be the row vector with
// q A^i b = 0 for all i but the last, for which it is 1. Then the coordinates q A^i z, from the
// highest i down, each move one place on in a round. Returns that change of basis for (y, z).
Matrix shifting_basis(const Matrix& mds) {
  const size_t size = mds.size() - 1;
  Matrix a;
  Vector b;
  for (size_t i = 1; i <= size; ++i) {
    a.emplace_back(mds[i].begin() + 1, mds[i].end());
    b.push_back(mds[i][0]);
  }
  Matrix powers;
  for (; powers.size() < size; b = times(a, b)) powers.push_back(b);
  Vector q = times(matrices::inverse(powers), matrices::identity(size).back());
  Matrix basis = matrices::identity(size + 1);
  for (size_t i = size; i > 0; --i, q = times(q, a)) std::ranges::copy(q, basis[i].begin() + 1);
  return basis;
}

}  // namespace

PoseidonSchedule::PoseidonSchedule(size_t arity) {
  constexpr size_t kHalf = PoseidonDefinition::kFullRounds / 2;
  const PoseidonDefinition plain(arity);
  const size_t width = plain.width;
  const Matrix basis = shifting_basis(plain.mds);
  const Matrix leaving = times(plain.mds, matrices::inverse(basis));
  const Matrix shifting = times(basis, leaving);
  steps[kFull] = {plain.mds, width, width};
  steps[kEnter] = {times(basis, plain.mds), width, 1};
  steps[kPartial] = {{shifting[0], shifting[1]}, 1, 1};
  steps[kLeave] = {leaving, 1, width};
  steps[kLast] = {{plain.mds[1]}, width, 0};

  first_constants = plain.round_constants[0];
  first_constants[0] += Poseidon::get(arity).tag();

  // A constant for an element that a round does not compute is put off. `owed` is what must be
  // added to this form's state to give the true one.
  Vector owed(width);
  const auto add_round = [&](StepName step, const Matrix& matrix, const Vector& due) {
    owed = times(matrix, owed);
    for (size_t i = 0; i < width; ++i) owed[i] += due[i];
    Vector paid(steps.at(step).matrix.size());
    std::swap_ranges(paid.begin(), paid.end(), owed.begin());
    later_rounds.push_back({step, std::move(paid)});
  };
  const size_t after_partial = kHalf + plain.partial_rounds;
  for (size_t i = 1; i < plain.round_constants.size(); ++i) {
    const Vector& due = plain.round_constants[i];
    if (i >= kHalf && i < after_partial) {
      add_round(i == kHalf ? kEnter : kPartial, shifting, times(basis, due));
    } else {
      add_round(i == after_partial ? kLeave : kFull, leaving, due);
    }
  }
  add_round(kLast, plain.mds, Vector(width));
}

}  // namespace cuzk
