// A counting sort from the highest bits down, in up to three levels. A level first counts the items
// for each prefix of the keys, and then moves them. Teams take equal tiles of the list, so skewed
// keys cost no more than even ones. A team groups its tile in shared memory before it writes, so
// that the card's memory sees runs of items and not single words.
//
// Unlike a library's sort it is not stable, which saves most of the arithmetic, and it can be held
// to a small share of the card.
#include <bit>

#include "cuda/msm/sort.h"
#include "cuda/runtime/launch.h"

namespace cuzk::gpu {
namespace {

constexpr uint32_t kLevelBits = 9;
constexpr uint32_t kMostLevels = 3;

#ifdef __CUDACC__
constexpr uint32_t kTeamThreads = 256;
#else
constexpr uint32_t kTeamThreads = 8;  // So that small tests have many tiles and overflow the bins.
#endif
constexpr uint32_t kItemsAThread = 16;
constexpr uint32_t kTileItems = kTeamThreads * kItemsAThread;
constexpr uint32_t kBinsAThread = 4;
constexpr uint32_t kBins = kTeamThreads * kBinsAThread;

// A prefix is a key without its low `shift` bits. The level's input is already sorted by all but
// the low `bits` bits of the prefixes, so a tile has few prefixes, and they are close together.
struct Level {
  UnsortedList list;
  const uint32_t* length;  // If it is not null, it replaces the list's length.
  uint32_t shift;
  uint32_t bits;
  uint32_t teams;
  uint32_t* counters;  // One for each prefix.

  struct Tile {
    const uint32_t* keys;
    uint32_t first;  // Within its row.
    uint32_t count;
    uint32_t first_prefix;  // The prefix of bin 0. Prefixes past the last bin have no bin.

    CUZK_HD uint32_t key(uint32_t i) const { return i < count ? keys[i] : kNoKey; }
  };

  CUZK_HD uint32_t prefix(uint32_t key) const { return (key & ~kNegated) >> shift; }

  template <class Body>
  CUZK_HD void for_tiles(uint32_t team, const Body& body) const {
    const uint32_t items = length == nullptr ? list.length : *length;
    const uint32_t in_a_row = (items + kTileItems - 1) / kTileItems;
    CUZK_NO_UNROLL
    for (uint32_t tile = team; tile < in_a_row * list.rows; tile += teams) {
      const uint32_t first = tile % in_a_row * kTileItems;
      const uint32_t* keys = list.keys + (tile / in_a_row * items + first);
      body(Tile{keys, first, items - first < kTileItems ? items - first : kTileItems,
                length == nullptr ? 0 : prefix(*keys) >> bits << bits});
    }
  }
};

using ThreadItems = std::array<uint32_t, kItemsAThread>;

CUZK_HD ThreadItems load_keys(const Level::Tile& tile, uint32_t thread) {
  ThreadItems keys;
  CUZK_UNROLL
  for (uint32_t k = 0; k < kItemsAThread; ++k) keys[k] = tile.key(thread + k * kTeamThreads);
  return keys;
}

struct CountPrefixes {
  using Shared = std::array<uint32_t, kBins>;
  static constexpr uint32_t kThreads = kTeamThreads;
  static constexpr uint32_t kBlocks = 4;

  Level level;

  CUZK_HD void operator()(uint32_t team, Shared& bins) const {
    team_step<kThreads>([&](uint32_t thread) {
      for (uint32_t bin = thread; bin < kBins; bin += kThreads) bins[bin] = 0;
    });
    level.for_tiles(team, [&](const Level::Tile& tile) {
      team_step<kThreads>([&](uint32_t thread) {
        const ThreadItems keys = load_keys(tile, thread);
        CUZK_UNROLL
        for (const uint32_t key : keys) {
          if (key == kNoKey) continue;
          const uint32_t bin = level.prefix(key) - tile.first_prefix;
          if (bin < kBins) {
            take_next(&bins[bin]);
          } else {
            take_next(level.counters + level.prefix(key));
          }
        }
      });
      // In the first level all tiles have the same bins, so the team reports only once.
      if (level.length != nullptr) report(bins, tile.first_prefix);
    });
    if (level.length == nullptr) report(bins, 0);
  }

  CUZK_HD void report(Shared& bins, uint32_t first_prefix) const {
    team_step<kThreads>([&](uint32_t thread) {
      for (uint32_t bin = thread; bin < kBins; bin += kThreads) {
        if (bins[bin] != 0) take_next(level.counters + first_prefix + bin, bins[bin]);
        bins[bin] = 0;
      }
    });
  }
};

// The counters come as each prefix's first place in the output, and leave as the place after its
// last. The last level writes no keys, and moves each key's flag to its entry.
struct MoveItems {
  struct alignas(8) Item {
    uint32_t key;
    uint32_t entry;
  };
  struct Shared {
    std::array<Item, kTileItems> items;
    std::array<uint32_t, kBins> bins;     // A bin's count, and then its first place in `items`.
    std::array<uint32_t, kBins> offsets;  // From a place in `items` to the place in the output.
    uint32_t used;
  };
  static_assert(sizeof(Shared) + 1024 <= kSortSharedBytes);  // CUDA adds 1 KiB to each block.
  static constexpr uint32_t kThreads = kTeamThreads;
  static constexpr uint32_t kBlocks = 4;

  Level level;
  uint32_t* keys_out;
  uint32_t* entries_out;

  CUZK_HD void operator()(uint32_t team, Shared& shared) const {
    team_step<kThreads>([&](uint32_t thread) { clear_bins(shared, thread); });
    level.for_tiles(team, [&](const Level::Tile& tile) {
      PerThread<ThreadItems, kThreads> keys;
      team_step<kThreads>([&](uint32_t thread) {
        if (thread == 0) shared.used = 0;
        keys[thread] = load_keys(tile, thread);
        CUZK_UNROLL
        for (const uint32_t key : keys[thread]) {
          const uint32_t bin = level.prefix(key) - tile.first_prefix;
          if (key != kNoKey && bin < kBins) take_next(&shared.bins[bin]);
        }
      });
      team_step<kThreads>([&](uint32_t thread) { reserve(shared, tile, thread); });
      team_step<kThreads>([&](uint32_t thread) { group(shared, tile, thread, keys[thread]); });
      team_step<kThreads>([&](uint32_t thread) {
        clear_bins(shared, thread);
        for (uint32_t i = thread; i < shared.used; i += kThreads) {
          const Item item = shared.items[i];
          write(i + shared.offsets[level.prefix(item.key) - tile.first_prefix], item);
        }
      });
    });
  }

 private:
  CUZK_HD static void clear_bins(Shared& shared, uint32_t thread) {
    for (uint32_t bin = thread; bin < kBins; bin += kThreads) shared.bins[bin] = 0;
  }

  // Finds room for the thread's bins, both in shared memory and in the output.
  CUZK_HD void reserve(Shared& shared, const Level::Tile& tile, uint32_t thread) const {
    std::array<uint32_t, kBinsAThread> counts;
    std::array<uint32_t, kBinsAThread> places{};
    uint32_t total = 0;
    CUZK_UNROLL
    for (uint32_t k = 0; k < kBinsAThread; ++k) {
      const uint32_t bin = thread + k * kThreads;
      total += counts[k] = shared.bins[bin];
      if (counts[k] != 0)
        places[k] = take_next(level.counters + tile.first_prefix + bin, counts[k]);
    }
    uint32_t next = take_next(&shared.used, total);
    CUZK_UNROLL
    for (uint32_t k = 0; k < kBinsAThread; ++k) {
      shared.bins[thread + k * kThreads] = next;
      shared.offsets[thread + k * kThreads] = places[k] - next;
      next += counts[k];
    }
  }

  CUZK_HD void group(Shared& shared, const Level::Tile& tile, uint32_t thread,
                     const ThreadItems& keys) const {
    ThreadItems entries;
    CUZK_UNROLL
    for (uint32_t k = 0; k < kItemsAThread; ++k) {
      const uint32_t i = tile.first + thread + k * kThreads;
      entries[k] = level.list.entries == nullptr || keys[k] == kNoKey ? i : level.list.entries[i];
    }
    CUZK_UNROLL
    for (uint32_t k = 0; k < kItemsAThread; ++k) {
      if (keys[k] == kNoKey) continue;
      const uint32_t bin = level.prefix(keys[k]) - tile.first_prefix;
      if (bin < kBins) {
        shared.items[take_next(&shared.bins[bin])] = {keys[k], entries[k]};
      } else {
        write(take_next(level.counters + level.prefix(keys[k])), {keys[k], entries[k]});
      }
    }
  }

  CUZK_HD void write(uint32_t place, const Item& item) const {
    if (keys_out != nullptr) keys_out[place] = item.key;
    entries_out[place] = keys_out != nullptr ? item.entry : item.entry | (item.key & kNegated);
  }
};

uint32_t bits_of(size_t keys) { return std::bit_width(keys - 1); }
uint32_t levels_for(size_t keys) {
  return std::max<size_t>(1, divide_up(bits_of(keys), kLevelBits));
}

}  // namespace

Sorter::Sorter(const Stream& stream, Workspace& workspace, size_t items, size_t keys)
    : stream_(stream), scratch_{nullptr, scratch_bytes_for(keys + 1)} {
  require(levels_for(keys) <= kMostLevels, ErrorCode::kInternal, "a list has too many keys");
  for (uint32_t i = 0; i + 1 < levels_for(keys); ++i) {
    const size_t prefixes = std::min(keys, size_t{1} << kLevelBits * (i + 1));
    stages_.at(i) = {workspace.take<uint32_t>(items), SortedList::take(workspace, items, prefixes)};
  }
  scratch_.memory = workspace.take<uint8_t>(scratch_.bytes);
}

void Sorter::sort(const UnsortedList& list, size_t keys, const SortedList& sorted,
                  SortPace pace) const {
  const size_t blocks = pace == SortPace::kBeside ? 1 : MoveItems::kBlocks;
  const size_t tiles = divide_up(list.length, kTileItems) * list.rows;
  Level level{.list = list, .length = nullptr, .shift = bits_of(keys)};
  level.teams = std::clamp<size_t>(tiles, 1, blocks * stream_.card().multiprocessors);
  for (uint32_t done = 0, levels = levels_for(keys); done < levels; ++done) {
    level.bits = divide_up(level.shift, levels - done);
    level.shift -= level.bits;
    const Stage out = done + 1 < levels ? stages_.at(done) : Stage{nullptr, sorted};
    const size_t prefixes = ((keys - 1) >> level.shift) + 1;
    // Moving the items advances each counter to the next one's start, so they begin one place late.
    // One more counter, which no item advances, receives the total.
    level.counters = out.list.starts + 1;
    stream_.clear(out.list.starts, prefixes + 2);
    launch_teams(stream_, level.teams, CountPrefixes{level}, blocks * kSortSharedBytes);
    exclusive_sum(stream_, scratch_, level.counters, prefixes + 1);
    launch_teams(stream_, level.teams, MoveItems{level, out.keys, out.list.entries},
                 blocks * kSortSharedBytes);
    level.list = {out.keys, out.list.entries, 0};
    level.length = level.counters + prefixes;
  }
}

}  // namespace cuzk::gpu
