// What changed between two records. docs/slowdowns.md gives the rules.
#pragma once

#include "cuzk-bench/record.h"

namespace cuzk {

// Prints what differs and each stage's change, and gives the stages that have regressed.
// Fails with kInvalidInput if the records are of different circuits.
std::vector<std::string> compare_records(const Record& before, const Record& after,
                                         std::ostream& out);

}  // namespace cuzk
