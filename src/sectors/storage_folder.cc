#include "sectors/storage_folder.h"

#include <charconv>
#include <set>

#include "base/system_failure.h"
#include "filecoin/challenges.h"
#include "sectors/sector_layout.h"

namespace cuzk {
namespace {

namespace fs = std::filesystem;

struct FolderPair {
  std::string_view replicas;
  std::string_view caches;
};
// The sealed ones, and the updated ones.
constexpr std::array<FolderPair, 2> kFolderPairs = {
    {{"sealed", "cache"}, {"update", "update-cache"}}};

// Returns the entries in order, or nothing if there is no such name. A link that leads nowhere is
// an error, since its storage may only be away.
std::optional<std::vector<fs::path>> entries_of(const fs::path& folder) {
  std::error_code error;
  std::vector<fs::path> paths;
  for (fs::directory_iterator entry(folder, error), end; !error && entry != end;
       entry.increment(error)) {
    paths.push_back(entry->path());
  }
  std::error_code unknown;
  if (error == std::errc::no_such_file_or_directory && !is_symlink(folder, unknown)) {
    return std::nullopt;
  }
  if (error) {
    throw SystemFailure(concat("cannot list ", folder.string(), ": ", error.message()),
                        error.value(), folder);
  }
  std::ranges::sort(paths);
  return paths;
}

struct FoundFiles {
  std::vector<fs::path> replicas;
  std::vector<fs::path> caches;
};

std::vector<SectorFiles> pair_up(const FoundFiles& found, std::vector<fs::path>& strays) {
  const auto storage_of = [](const fs::path& path) { return path.parent_path().parent_path(); };
  const auto beside = [&](const std::vector<fs::path>& paths, const fs::path& path) {
    const auto same = std::ranges::find(paths, storage_of(path), storage_of);
    return same == paths.end() ? fs::path() : *same;
  };
  std::vector<fs::path> lone_caches;
  for (const fs::path& cache : found.caches) {
    if (beside(found.replicas, cache).empty()) lone_caches.push_back(cache);
  }
  std::vector<SectorFiles> pairs;
  bool needs_lone_caches = found.replicas.empty();
  for (const fs::path& replica : found.replicas) {
    if (const fs::path own = beside(found.caches, replica); !own.empty()) {
      pairs.push_back({replica, own});
    } else if (lone_caches.empty()) {
      pairs.push_back({replica, found.caches.empty() ? fs::path() : found.caches[0]});
    } else {
      for (const fs::path& cache : lone_caches) pairs.push_back({replica, cache});
      needs_lone_caches = true;
    }
  }
  for (const fs::path& cache : lone_caches) {
    if (found.replicas.empty()) pairs.push_back({{}, cache});
    if (!needs_lone_caches) strays.push_back(cache);
  }
  return pairs;
}

// What a cache folder holds of tree R.
struct TreeFilesSeen {
  uint64_t longest = 0;
  size_t parts = 0;  // There were at least so many.
};

bool changed_lately(const fs::path& path) {
  std::error_code absent;
  const fs::file_time_type changed = last_write_time(path, absent);
  return !absent && fs::file_time_type::clock::now() - changed < std::chrono::days(1);
}

SectorSize likeliest_size(uint64_t replica_bytes, const TreeFilesSeen& seen) {
  // A replica can lose any number of bytes, but hardly gains many.
  std::vector<SectorSize> possible;
  for (const SectorSize size : kSectorSizes) {
    if (replica_bytes < 2 * bytes_of(size) && seen.parts <= SectorLayout::of(size).parts) {
      possible.push_back(size);
    }
  }
  if (possible.empty()) return kSectorSizes.back();
  if (replica_bytes == bytes_of(possible[0]) || seen.parts != 1) return possible[0];
  // The replica has been cut, so the length of a usual tree file is the better witness.
  for (const SectorSize size : possible) {
    const SectorLayout layout = SectorLayout::of(size);
    const std::optional<uint32_t> rows = layout.discarded_rows_of_file(seen.longest);
    if (layout.parts == 1 && rows == layout.discarded_rows({})) return size;
  }
  return possible[0];
}

}  // namespace

std::optional<SectorName> SectorName::parse(std::string_view text) {
  constexpr std::string_view kPrefix = "s-t0";
  const size_t dash = text.rfind('-');
  if (!text.starts_with(kPrefix) || dash < kPrefix.size()) return std::nullopt;
  SectorName name;
  std::from_chars(text.data() + kPrefix.size(), text.data() + dash, name.miner);
  std::from_chars(text.data() + dash + 1, text.data() + text.size(), name.number);
  return name.text() == text ? std::optional(name) : std::nullopt;
}

std::string SectorName::text() const { return concat("s-t0", miner, '-', number); }

StorageListing list_storage(std::span<const fs::path> folders) {
  StorageListing listing;
  std::map<std::pair<SectorName, bool>, FoundFiles> found;
  std::set<fs::path> seen;
  for (const fs::path& folder : folders) {
    require(entries_of(folder).has_value(), ErrorCode::kInvalidInput, folder.string(),
            " does not exist");
    if (!seen.insert(fs::canonical(folder)).second) continue;
    bool is_storage = fs::exists(folder / "sectorstore.json");
    const auto collect = [&](std::string_view subfolder, bool is_update, auto list) {
      const std::optional<std::vector<fs::path>> entries = entries_of(folder / subfolder);
      if (!entries) return;
      is_storage = true;
      for (const fs::path& path : *entries) {
        if (const std::optional<SectorName> name = SectorName::parse(path.filename().native())) {
          (found[{*name, is_update}].*list).push_back(path);
        } else if (path.filename() != "fetching") {  // Lotus keeps its downloads there.
          listing.strays.push_back(path);
        }
      }
    };
    for (const bool is_update : {false, true}) {
      collect(kFolderPairs.at(is_update).replicas, is_update, &FoundFiles::replicas);
      collect(kFolderPairs.at(is_update).caches, is_update, &FoundFiles::caches);
    }
    require(is_storage, ErrorCode::kInvalidInput, folder.string(),
            " is not a storage folder, or is not mounted: it has no sealed, cache, update or "
            "update-cache folder");
  }
  for (const auto& [key, paths] : found) {
    for (SectorFiles& files : pair_up(paths, listing.strays)) {
      listing.sectors[key.first].push_back({key.first, key.second, std::move(files)});
    }
  }
  return listing;
}

ReplicaSurvey::ReplicaSurvey(const SectorFiles& files) {
  const auto length_of = [](const fs::path& path) -> uint64_t {
    std::error_code error;
    const uint64_t bytes = fs::file_size(path, error);
    return error ? 0 : bytes;
  };
  TreeFilesSeen seen;
  bool has_sealing_files = false;
  const SectorLayout widest = SectorLayout::of(kSectorSizes.back());
  const std::optional<std::vector<fs::path>> entries = entries_of(files.cache);
  for (const fs::path& path : entries.value_or(std::vector<fs::path>())) {
    const std::string name = path.filename();
    has_roots |= name == kRootsFile;
    has_sealing_files |= name == store_file_name(kTreeD) || name == store_file_name(layer_id(0));
    size_t parts = name == store_file_name(kTreeR) ? 1 : 0;
    for (size_t part = 0; part < widest.parts; ++part) {
      if (name == widest.tree_file({}, kTreeR, part)) parts = std::max<size_t>(2, part + 1);
    }
    if (parts == 0) continue;
    seen = {std::max(seen.longest, length_of(path)), std::max(seen.parts, parts)};
  }
  const uint64_t bytes = length_of(files.sealed);
  size = likeliest_size(bytes, seen);
  const SectorLayout layout = SectorLayout::of(size);
  for (size_t part = 0; part < layout.parts; ++part) {
    const uint64_t length = length_of(layout.tree_file(files.cache, kTreeR, part));
    if (const auto rows = layout.discarded_rows_of_file(length)) discarded_rows.insert(*rows);
  }
  // Before tree D is begun, the cache is empty and the data is still being copied.
  std::error_code unknown;
  const bool is_length_known = files.sealed.empty() || is_regular_file(files.sealed, unknown);
  const bool has_just_begun = entries && seen.parts == 0 && is_length_known &&
                              bytes != bytes_of(size) &&
                              !exists(files.cache / kStoresFile, unknown) &&
                              (changed_lately(files.cache) || changed_lately(files.sealed));
  is_sealing = !has_roots && (has_sealing_files || has_just_begun);
}

SectorRoots::SectorRoots(const fs::path& cache) {
  ReadWatch watch;
  const NodeFile file(cache / kRootsFile, watch);
  file.require_nodes(2);
  const std::vector<Fr> roots = file.read(0, 2).scalars(cache / kRootsFile);
  comm_c = roots[0];
  comm_r_last = roots[1];
  comm_r = to_bytes(comm_r_of(comm_c, comm_r_last));
}

std::optional<SectorFiles> other_replica_of(const SectorFiles& files) {
  const auto moved = [](const fs::path& given, std::string_view from, std::string_view to) {
    const fs::path path = (fs::absolute(given).lexically_normal() / "").parent_path();
    return path.parent_path().filename() == from
               ? path.parent_path().parent_path() / to / path.filename()
               : fs::path();
  };
  for (const bool is_update : {false, true}) {
    const FolderPair& from = kFolderPairs.at(is_update);
    const FolderPair& to = kFolderPairs.at(!is_update);
    SectorFiles other{moved(files.sealed, from.replicas, to.replicas),
                      moved(files.cache, from.caches, to.caches)};
    if (!other.sealed.empty() && !other.cache.empty()) return other;
  }
  return std::nullopt;
}

}  // namespace cuzk
