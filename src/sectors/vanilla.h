// Makes vanilla proofs from sealed sectors on disk. Each proof has been checked against its
// commitment, and is the same bytes that the official library gives.
#pragma once

#include <map>

#include "sectors/side_by_side.h"

namespace cuzk {

struct PostSector {
  uint64_t number = 0;
  Bytes32 comm_r{};
  SectorFiles files;
};

struct PostElements {
  // One for each sector, in the order given. That of a faulty sector is empty.
  std::vector<std::string> elements;
  // What is wrong with each faulty sector, by its number. Each message names a file.
  std::map<uint64_t, std::string> faults;
};

// Opens the given leaves. The pool is used only for hashing, which never outlives the caller.
SectorRead post_sector_read(CircuitId id, const PostSector& sector,
                            const std::vector<uint64_t>& leaves, ThreadPool* pool);

// The sectors of a WindowPoSt may fill several partitions, of which the first has index 0. Fails
// with kIo if our own trouble kept us from reading any sector.
PostElements make_post_elements(const ProofType& type, const Bytes32& randomness,
                                std::span<const PostSector> sectors, const ReadLimits& limits,
                                ThreadPool& pool);

struct SnapSector {
  Bytes32 comm_r_old{};
  Bytes32 comm_r_new{};
  Bytes32 comm_d_new{};
  SectorFiles old_files;  // The sector key: the sealed file as it was before the update.
  SectorFiles new_files;
};

// Returns one element for each partition. `limits` applies to each partition as it does to a
// sector of a PoSt. Fails with kIo and a message that names the file at fault.
std::vector<std::string> make_snap_elements(CircuitId id, const SnapSector& sector,
                                            const ReadLimits& limits, ThreadPool& pool);

}  // namespace cuzk
