// The body of GET /status. docs/watching.md describes it.
#pragma once

#include "observe/snapshot.h"

namespace cuzk {

std::string status_json(const Snapshot& snapshot);

}  // namespace cuzk
