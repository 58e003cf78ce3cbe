// What `cuzk circuit` prints.
#pragma once

#include <optional>
#include <string>

#include "base/thread_pool.h"
#include "filecoin/catalog.h"

namespace cuzk {

// Returns one line of JSON, without a newline, that gives the sizes of the circuit and of its key,
// and the fingerprints of its matrices. If `rows` is given, the fingerprints cover only that many
// rows, and the sizes are left out.
std::string circuit_report(CircuitId id, std::optional<size_t> rows, ThreadPool& pool);

}  // namespace cuzk
