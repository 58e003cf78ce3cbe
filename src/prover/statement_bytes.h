// The host memory of a request, before and after it has been read.
#pragma once

#include "filecoin/statement.h"

namespace cuzk {

uint64_t payload_bytes(const Request& request);
// An estimate that includes the allocator's overhead.
uint64_t statement_bytes(const Statement& statement);

}  // namespace cuzk
