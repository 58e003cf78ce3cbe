// Makes a prepared key from a published one. prepare.cc has the algebra.
#pragma once

#include "groth16/keys/key_file.h"
#include "groth16/prepare/setup.h"

namespace cuzk {

struct PrepareOptions {
  KeyProgress progress;
  std::stop_token stop;
  // How many points are in memory at a time, a power of two. Interrupted work is resumed only if
  // this number is unchanged.
  size_t chunk = size_t{1} << 22;
};

// Writes the prepared key to `path`, which must not exist, and returns its checksum. Progress is
// kept in the folder `<path>.work`, so a later call resumes the work if this one is stopped or
// killed.
Bytes32 prepare_key(const KeyFile& key, const VerifyingKey& vk, const RowShifts& shifts,
                    const std::filesystem::path& path, Backend& backend, ThreadPool& pool,
                    const PrepareOptions& options = {});

}  // namespace cuzk
