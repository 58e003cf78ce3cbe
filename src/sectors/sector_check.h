// Checks the sectors of storage folders, by a WindowPoSt's challenges or by every node.
#pragma once

#include <set>

#include "sectors/lane_crew.h"
#include "sectors/side_by_side.h"
#include "sectors/storage_folder.h"

namespace cuzk {

// The commitment that the chain has for a sector.
struct ListedCommitment {
  std::optional<uint64_t> miner;  // Without it, only one miner may have a sector of this number.
  uint64_t number = 0;
  Bytes32 comm_r{};
};

struct CheckOptions {
  std::set<uint64_t> sectors;  // If it is empty, all are checked.
  std::vector<ListedCommitment> commitments;
  bool is_full = false;
  std::optional<uint64_t> rows_to_discard;  // The miner's number. Without it, any number is sound.
  ReadLimits reading;
};

enum class ReplicaState : uint8_t {
  kSound,
  kFaulty,     // There is evidence against it.
  kUnchecked,  // Trouble with its storage or with this machine kept us from judging it.
  kSealing,
};

struct CheckedReplica {
  std::optional<uint64_t> miner;  // It is unknown if the sector was asked for and has no files.
  uint64_t number = 0;
  bool is_update = false;
  SectorFiles files;
  std::optional<SectorSize> size;
  ReplicaState state = ReplicaState::kSound;
  std::string cause;  // If it is faulty or unchecked, this says why and names the file.
};

// Returns the replicas in the order of their sectors, and then a faulty entry for each sector that
// was asked for or listed but has no files. The hasher is made only for a full check.
std::vector<CheckedReplica> check_sectors(const StorageListing& storage,
                                          const CheckOptions& options, const TreeTools& tools);

}  // namespace cuzk
