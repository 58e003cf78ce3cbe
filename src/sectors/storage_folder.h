// Finds the sectors in storage folders, as Lotus and Curio lay them out:
//
//   sealed/s-t01000-7 with cache/s-t01000-7/
//   update/s-t01000-7 with update-cache/s-t01000-7/, once SnapDeals has updated the sector
#pragma once

#include <map>
#include <set>

#include "sectors/tree_files.h"

namespace cuzk {

struct SectorName {
  uint64_t miner = 0;
  uint64_t number = 0;

  // Returns nothing unless the text is exactly what text() gives, such as "s-t01000-7".
  static std::optional<SectorName> parse(std::string_view text);
  std::string text() const;
  friend auto operator<=>(const SectorName&, const SectorName&) = default;
};

// One copy of one replica, and the cache that goes with it. Either path is empty if no folder has
// such a file.
struct StoredReplica {
  SectorName name;
  bool is_update = false;
  SectorFiles files;
};

struct StorageListing {
  // For each sector, its sealed replicas come before its updated ones.
  std::map<SectorName, std::vector<StoredReplica>> sectors;
  std::vector<std::filesystem::path> strays;  // These belong to no sector.
};

// A replica goes with the cache in its own storage folder if there is one, and else with one in
// another. Fails if a folder cannot be listed, or is no storage folder.
StorageListing list_storage(std::span<const std::filesystem::path> folders);

// What the names and lengths of a replica's files say about it. Nothing is opened.
struct ReplicaSurvey {
  // Files that are absent are no error.
  explicit ReplicaSurvey(const SectorFiles& files);

  // If the replica has been cut short, this is the likeliest size that it had.
  SectorSize size = SectorSize::k32GiB;
  bool has_roots = false;   // The cache has a p_aux.
  bool is_sealing = false;  // It has none because sealing or updating has not come that far.
  std::set<uint32_t> discarded_rows;  // As the lengths of tree R's files give them.
};

// The roots of trees C and R, as p_aux holds them. Fails as a NodeFile does.
struct SectorRoots {
  explicit SectorRoots(const std::filesystem::path& cache);

  Fr comm_c;
  Fr comm_r_last;
  Bytes32 comm_r{};
};

// Given sealed/NAME and cache/NAME, returns update/NAME and update-cache/NAME beside them, and the
// other way round. They need not exist. Returns nothing for paths that are laid out otherwise.
std::optional<SectorFiles> other_replica_of(const SectorFiles& files);

}  // namespace cuzk
