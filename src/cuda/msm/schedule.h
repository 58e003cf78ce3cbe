// Turns a list of points into equal work for the threads of each warp.
//
// The entries of one key are a run, and one thread adds one run. Threads take the runs from the
// longest to the shortest, so the threads of a warp finish together. A run that is much longer than
// a piece is shared: each aligned piece of the list that lies inside it has a thread of its own.
#pragma once

#include "base/host_device.h"
#include "cuda/msm/sort.h"

namespace cuzk::gpu {

// The size of the longest list that a schedule can hold.
struct ListLimits {
  size_t entries = 0;
  size_t keys = 0;
};

// Some entries of a sorted list: `count` of them from `begin` on, not counting a gap.
struct alignas(16) Run {
  uint32_t begin;
  uint32_t count;
  uint32_t before_gap = 0;
  uint32_t gap = 0;

  CUZK_HD uint32_t operator[](uint32_t i) const { return begin + i + (i < before_gap ? 0 : gap); }
  CUZK_HD Run without_first() const {
    return {begin + 1, count - 1, before_gap - (before_gap > 0 ? 1 : 0), gap};
  }
};

// A piece that lies in the gap of a key's run.
struct SharedPiece {
  uint32_t piece;
  uint32_t key;
};

struct Schedule {
  // The sums of a run's pieces are added up in rounds, which each leave one in kFanIn, until no
  // more than kFewSums are left for the run's own thread.
  static constexpr uint32_t kFanIn = 8;
  static constexpr uint32_t kFewSums = 16;

  CUZK_HD static uint32_t sums_after(uint32_t pieces, uint32_t rounds) {
    for (; rounds > 0 && pieces > kFewSums; --rounds) pieces = (pieces + kFanIn - 1) / kFanIn;
    return pieces;
  }

  // The entries that the key's own thread adds. Its pieces are the gap.
  CUZK_HD Run run_of(uint32_t key) const {
    const uint32_t begin = list.starts[key];
    const uint32_t count = list.starts[key + 1] - begin;
    if (count <= 2U << piece_bits) return {begin, count};
    const uint32_t before_gap = (0 - begin) & ((1U << piece_bits) - 1);
    const uint32_t gap = (count - before_gap) >> piece_bits << piece_bits;
    return {begin, count - gap, before_gap, gap};
  }
  CUZK_HD uint32_t first_piece(const Run& run) const {
    return (run.begin + run.before_gap) >> piece_bits;
  }
  CUZK_HD uint32_t piece_count(const Run& run) const { return run.gap >> piece_bits; }

  SortedList list;
  const uint32_t* order;  // The keys of each phase in turn, from the most work to the least.
  // A witness repeats values, so a few of its pieces are shared and they lie far apart. They are
  // listed together, in no particular order, so that they fill their warps.
  const SharedPiece* shared;
  uint32_t piece_bits;  // The logarithm of a piece's length.
  uint32_t shared_count;
  uint32_t most_pieces;  // In any one run.
};

// Makes schedules on a stream of its own, so that one can be made while another is in use.
class ScheduleMaker {
 public:
  static constexpr size_t kSlots = 2;
  static size_t most_pieces(const ListLimits& limits);

  // Takes memory and launches nothing.
  ScheduleMaker(const Stream& stream, Workspace& workspace, const ListLimits& limits);

  // The keys are `phases` equal ranges of `buckets` keys each. Returns once the schedule is on the
  // card. It lasts until the slot is used again.
  Schedule make(size_t slot, const UnsortedList& list, uint32_t phases, uint32_t buckets,
                SortPace pace);

 private:
  struct Slot {
    SortedList list;
    SortedList order;
    SharedPiece* shared;
  };

  const Stream& stream_;
  ListLimits limits_;
  Sorter sorter_;
  std::array<Slot, kSlots> slots_{};
  uint32_t* ranks_;
  uint32_t* counter_;
};

}  // namespace cuzk::gpu
