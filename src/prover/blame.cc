#include "prover/blame.h"

namespace cuzk {

Sums total_of(const TaskShares& shares) {
  Sums total;
  for (const TaskShare& share : shares) total += share.sums;
  return total;
}

Blame assign_blame(const TaskShares& first, const TaskShares& second,
                   const std::function<bool(const Sums&)>& verifies) {
  std::vector<size_t> differing;
  for (size_t i = 0; i < first.size(); ++i) {
    if (!(first[i].sums == second.at(i).sums)) differing.push_back(i);
  }
  // Bit k of a mix says that the share differing[k] is taken from the first try.
  Blame blame;
  size_t right = 0;  // If nothing verifies, the first try is judged by the second.
  for (size_t mix = 0; mix < size_t{1} << differing.size() && !blame.is_proved; ++mix) {
    TaskShares shares = second;
    for (size_t k = 0; k < differing.size(); ++k) {
      if ((mix >> k & 1) != 0) shares[differing[k]] = first[differing[k]];
    }
    blame.is_proved = verifies(total_of(shares));
    if (blame.is_proved) right = mix;
  }
  for (size_t k = 0; k < differing.size(); ++k) {
    const TaskShares& wrong = (right >> k & 1) != 0 ? second : first;
    blame.suspects.insert(wrong[differing[k]].device);
  }
  for (size_t i = 0; i < first.size() && differing.empty(); ++i) {
    if (first[i].device == second[i].device) blame.holders.insert(first[i].device);
  }
  return blame;
}

}  // namespace cuzk
