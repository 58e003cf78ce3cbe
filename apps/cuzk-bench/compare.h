// What changed between two records. compare.cc gives the rules.
#pragma once

#include "cuzk-bench/record.h"

namespace cuzk {

// Prints how the two setups differ and how each stage's time changed, and returns the names of the
// stages that have regressed.
// Fails with kInvalidInput if the records are of different circuits.
std::vector<std::string> compare_records(const Record& before, const Record& after,
                                         std::ostream& out);

}  // namespace cuzk
