// Whom to blame when the proof of a partition does not verify and has been computed once more.
#pragma once

#include <functional>
#include <set>
#include <vector>

#include "groth16/backend.h"

namespace cuzk {

// What one task returned for one partition, and which device ran it. A quotient's sum goes into a
// proof just as the sum over L does, so it is kept in `sums.l`.
struct TaskShare {
  Sums sums;
  size_t device = 0;
};

// One try at a partition: the quotient's share, and then one for each range of the sums.
using TaskShares = std::vector<TaskShare>;

Sums total_of(const TaskShares& shares);

struct Blame {
  bool is_proved = false;
  // The devices that gave a wrong result. If there is no proof and no suspect, both tries gave the
  // same sums, and so the fault is in the key.
  std::set<size_t> suspects;
  // If the fault is in the key, it may be in the copy on one of these devices. Each of them
  // computed some share in both tries, so no other copy has confirmed that share.
  std::set<size_t> holders;
};

// `first` is known not to verify. A bad device may have had some tasks in each try, so `verifies`
// is asked about the total of the second try and then about every mix of the two, until it says
// yes.
Blame assign_blame(const TaskShares& first, const TaskShares& second,
                   const std::function<bool(const Sums&)>& verifies);

}  // namespace cuzk
