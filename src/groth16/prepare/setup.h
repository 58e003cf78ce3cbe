// Makes INSECURE keys for tests: the trapdoor is a constant, so anyone can forge proofs under them.
#pragma once

#include <filesystem>
#include <functional>

#include "base/thread_pool.h"
#include "groth16/backend.h"

namespace cuzk {

// Told how much of the work is done and how much there is. For generating, the unit is a byte.
using KeyProgress = std::function<void(uint64_t done, uint64_t total)>;

// Writes `<stem>.params` and then `<stem>.vk`, the same bytes on every backend. Replaces neither
// file, and leaves nothing behind if it fails or is stopped.
void generate_test_key(const Circuit& circuit, const std::filesystem::path& stem, Backend& backend,
                       ThreadPool& pool, const KeyProgress& progress = {},
                       const std::stop_token& stop = {});

// Likewise writes the file that preparing that key would, and returns its checksum.
Bytes32 generate_prepared_test_key(const Circuit& circuit, const std::filesystem::path& path,
                                   Backend& backend, ThreadPool& pool,
                                   const KeyProgress& progress = {},
                                   const std::stop_token& stop = {});

}  // namespace cuzk
