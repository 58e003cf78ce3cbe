#include <cmath>

#include "cuda/msm/schedule.h"
#include "cuda/runtime/launch.h"

namespace cuzk::gpu {
namespace {

// Runs are ordered by one level of the sort, whose 512 keys the three phases share.
constexpr uint32_t kRanks = 170;
constexpr uint32_t kMostPhases = 3;

// Short pieces give a short list enough threads. Long pieces leave fewer sums to add up.
constexpr uint32_t kLeastPieceBits = 3;
constexpr uint32_t kUsualPieceBits = 6;
constexpr size_t kEnoughPieces = size_t{1} << 17;

uint32_t piece_bits_for(size_t entries, size_t keys) {
  uint32_t bits = kLeastPieceBits;
  while (bits < kUsualPieceBits && entries >> bits > kEnoughPieces) ++bits;
  // Pieces are for the exceptions. If runs of the average length are short enough for one thread,
  // even those that are four standard deviations longer stay whole.
  const double average = static_cast<double>(entries) / static_cast<double>(keys);
  const double longest = average + 4 * std::sqrt(average);
  while (longest < kRanks && 2U << bits < longest) ++bits;
  return bits;
}

struct RankRuns {
  static constexpr size_t kLeavesSharedBytes = kSortSharedBytes;

  Schedule schedule;
  uint32_t buckets;
  uint32_t* ranks;
  uint32_t* most_pieces;

  CUZK_HD void operator()(uint32_t key) const {
    const Run run = schedule.run_of(key);
    const uint32_t pieces = schedule.piece_count(run);
    if (pieces > *most_pieces) raise_to(most_pieces, pieces);
    const uint32_t work = run.count + Schedule::sums_after(pieces, ~0U);
    const uint32_t phase = key < buckets ? 0 : key < 2 * buckets ? 1 : 2;
    ranks[key] = phase * kRanks + (work < kRanks ? kRanks - 1 - work : 0);
  }
};

struct ListSharedPieces {
  static constexpr size_t kLeavesSharedBytes = kSortSharedBytes;

  Schedule schedule;
  uint32_t keys;
  SharedPiece* shared;
  uint32_t* count;

  CUZK_HD void operator()(uint32_t piece) const {
    // Finds the last key whose run starts no later than the piece.
    uint32_t key = 0;
    for (uint32_t end = keys; end - key > 1;) {
      const uint32_t middle = key + (end - key) / 2;
      if (schedule.list.starts[middle] <= piece << schedule.piece_bits) {
        key = middle;
      } else {
        end = middle;
      }
    }
    const Run run = schedule.run_of(key);
    if (piece - schedule.first_piece(run) < schedule.piece_count(run)) {
      shared[take_next(count)] = {piece, key};
    }
  }
};

}  // namespace

size_t ScheduleMaker::most_pieces(const ListLimits& limits) {
  return std::max(limits.entries >> kUsualPieceBits,
                  std::min(limits.entries >> kLeastPieceBits, kEnoughPieces));
}

ScheduleMaker::ScheduleMaker(const Stream& stream, Workspace& workspace, const ListLimits& limits)
    : stream_(stream),
      limits_(limits),
      sorter_(stream, workspace, limits.entries,
              std::max<size_t>(limits.keys, kMostPhases * kRanks)),
      ranks_(workspace.take<uint32_t>(limits.keys)),
      counter_(workspace.take<uint32_t>(1)) {
  for (Slot& slot : slots_) {
    slot = {SortedList::take(workspace, limits.entries, limits.keys),
            SortedList::take(workspace, limits.keys, kMostPhases * kRanks),
            workspace.take<SharedPiece>(most_pieces(limits))};
  }
}

Schedule ScheduleMaker::make(size_t slot, const UnsortedList& list, uint32_t phases,
                             uint32_t buckets, SortPace pace) {
  const uint32_t keys = phases * buckets;
  require(list.size() <= limits_.entries && keys <= limits_.keys && phases <= kMostPhases,
          ErrorCode::kInternal, "a list of points is longer than its plan");
  const Slot& room = slots_.at(slot);
  Schedule schedule{room.list, room.order.entries, room.shared, piece_bits_for(list.size(), keys)};
  sorter_.sort(list, keys, room.list, pace);
  stream_.clear(counter_, 1);
  launch(stream_, keys, RankRuns{schedule, buckets, ranks_, counter_});
  sorter_.sort({ranks_, nullptr, keys}, phases * kRanks, room.order, pace);
  schedule.most_pieces = stream_.fetch(counter_);
  if (schedule.most_pieces > 0) {
    stream_.clear(counter_, 1);
    launch(stream_, list.size() >> schedule.piece_bits,
           ListSharedPieces{schedule, keys, room.shared, counter_});
    schedule.shared_count = stream_.fetch(counter_);
  }
  return schedule;
}

}  // namespace cuzk::gpu
