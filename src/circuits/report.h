// What `cuzk circuit` prints.
#pragma once

#include <optional>
#include <string>

#include "base/thread_pool.h"
#include "filecoin/catalog.h"

namespace cuzk {

// One line of JSON, without a newline: the circuit's sizes, its key's, and its matrices'
// fingerprints. With `rows`, the fingerprints are of that many rows and the sizes are left out.
std::string circuit_report(CircuitId id, std::optional<size_t> rows, ThreadPool& pool);

}  // namespace cuzk
