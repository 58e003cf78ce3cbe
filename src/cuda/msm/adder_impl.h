// BucketAdder's code. Each group has a file that instantiates it, so that they compile in parallel.
#pragma once

#include "cuda/msm/adder.h"
#include "cuda/msm/adder_kernels.h"

namespace cuzk::gpu {

template <class F>
BucketAdder<F>::BucketAdder(const SumStreams& streams, Workspace& workspace,
                            const ListLimits& limits)
    : stream_(streams.adding),
      shares_card_(streams.shares_card),
      maker_(streams.sorting, workspace, limits),
      piece_sums_(workspace.take<Bucket<F>>(ScheduleMaker::most_pieces(limits))) {}

template <class F>
void BucketAdder<F>::add(const UnsortedList& list, KeyForm form, const ListPoints<F>& points,
                         Bucket<F>* buckets, uint32_t count) {
  // The kernels of a shorter list take a millisecond or two, which is not worth waiting for.
  constexpr size_t kLongList = size_t{1} << 23;
  if (list.size() == 0) return;
  const size_t slot = lists_++ % ScheduleMaker::kSlots;
  if (list_ends_[slot]) list_ends_[slot]->wait();
  const std::optional<Event>& previous = list_ends_[1 - slot];
  // A block of G2's additions takes half a multiprocessor, too much to give up for a slow sort.
  const bool is_beside =
      shares_card_ || (std::is_same_v<F, Fp> && previous && !previous->has_passed());
  const uint32_t phases = form == KeyForm::kTurned ? 3 : 1;
  const Schedule schedule =
      maker_.make(slot, list, phases, count, is_beside ? SortPace::kBeside : SortPace::kAlone);

  launch(stream_, schedule.shared_count, AddPieces<F>{schedule, points, piece_sums_});
  for (uint32_t round = 0; Schedule::sums_after(schedule.most_pieces, round) > Schedule::kFewSums;
       ++round) {
    launch(stream_, schedule.shared_count, AddPieceSums<F>{schedule, round, piece_sums_});
  }
  for (uint32_t phase = 0; phase < phases; ++phase) {
    keep_pace();
    launch(stream_, count,
           AddRuns<F>{schedule, phase * count, phases == 3, points, piece_sums_, buckets});
    if (list.size() >= kLongList) kernel_ends_.emplace_back(stream_);
  }
  list_ends_[slot].emplace(stream_);
}

template <class F>
void BucketAdder<F>::keep_pace() {
  for (; kernel_ends_.size() > 1; kernel_ends_.pop_front()) kernel_ends_.front().wait();
}

}  // namespace cuzk::gpu
