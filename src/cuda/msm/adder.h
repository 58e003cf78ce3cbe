// Adds points into numbered buckets on the card. Both the MSM and the bit sums are built on it.
// F is Fp for G1 and Fp2 for G2.
#pragma once

#include <deque>
#include <optional>

#include "cuda/memory/point_forms.h"
#include "cuda/msm/schedule.h"
#include "cuda/runtime/profile.h"

namespace cuzk::gpu {

// A list is made and sorted on one stream while the list before it is added on the other. Sorting
// waits for memory and adding for the multipliers, so together they take little longer than adding.
struct SumStreams {
  const Stream& adding;
  const Stream& sorting;
  bool shares_card = false;  // Whether another thread's kernels run beside these.
};

// What the keys of a list mean, for `count` buckets.
enum class KeyForm : uint8_t {
  kPlain,   // Key k adds its points to bucket k.
  kTurned,  // Key k adds lambda^(2 - k / count) times its points to bucket k % count.
};

// The points that a list's entries name: two arrays, which are numbered as if they lay end to end.
template <class F>
struct ListPoints {
  const StoredPoint<F>* first;
  uint32_t first_count = ~0U;
  const StoredPoint<F>* second = nullptr;

  CUZK_HD const StoredPoint<F>* at(uint32_t i) const {
    return i < first_count ? first + i : second + (i - first_count);
  }
};

struct ResidueTables;
template <class F>
struct Runs;

template <class F>
class BucketAdder {
 public:
  // Takes memory and launches nothing. Its points must be stored for that arithmetic.
  BucketAdder(const SumStreams& streams, Workspace& workspace, const ListLimits& limits,
              Arithmetic arithmetic);

  Arithmetic arithmetic() const { return arithmetic_; }

  // The list is read on the sorting stream, and may be overwritten as soon as this returns. The
  // points and the buckets are used on the adding stream, which may still be at work then.
  void add(const UnsortedList& list, KeyForm form, const ListPoints<F>& points, Bucket<F>* buckets,
           uint32_t count);

  // Only sets the sum of each shared piece of a schedule. Measuring a card times this.
  void add_pieces(const Schedule& schedule, const ListPoints<F>& points, Bucket<F>* sums);

 private:
  void add_runs(const Runs<F>& runs, uint32_t count);
  // Waits until at most one long kernel is unfinished. Were all the work queued at once, a task
  // could neither stop soon nor make way for an urgent one.
  void keep_pace();

  const Stream& stream_;
  const bool shares_card_;
  const Arithmetic arithmetic_;
  ResidueTables* tables_;
  bool has_tables_ = false;
  uint32_t* left_runs_;
  ScheduleMaker maker_;
  Bucket<F>* piece_sums_;
  size_t lists_ = 0;
  std::array<std::optional<Event>, ScheduleMaker::kSlots> list_ends_;
  std::deque<Event> kernel_ends_;
};

// An adder, and room for the keys of its longest list.
template <class F>
struct BorrowedAdder {
  BucketAdder<F>& adder;
  uint32_t* keys;
  size_t longest_list;
};

}  // namespace cuzk::gpu
