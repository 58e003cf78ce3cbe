// Makes INSECURE keys for tests: the trapdoor is a constant, so anyone can forge proofs under them.
#pragma once

#include <filesystem>
#include <functional>

#include "base/thread_pool.h"
#include "groth16/backend.h"
#include "r1cs/row_shifts.h"

namespace cuzk {

// A callback that is told how much of the work is done, and the total. When a key is generated, the
// unit is a byte.
using KeyProgress = std::function<void(uint64_t done, uint64_t total)>;

// Writes `<stem>.params` and then `<stem>.vk`, the same bytes on every backend. Replaces neither
// file, and leaves nothing behind if it fails or is stopped.
void generate_test_key(const Circuit& circuit, const std::filesystem::path& stem, Backend& backend,
                       ThreadPool& pool, const KeyProgress& progress = {},
                       const std::stop_token& stop = {});

// Writes the file that preparing the circuit's test key would give, and returns its checksum. It
// too replaces no file, and leaves nothing behind if it fails or is stopped.
Bytes32 generate_prepared_test_key(const Circuit& circuit, const RowShifts& shifts,
                                   const std::filesystem::path& path, Backend& backend,
                                   ThreadPool& pool, const KeyProgress& progress = {},
                                   const std::stop_token& stop = {});

}  // namespace cuzk
