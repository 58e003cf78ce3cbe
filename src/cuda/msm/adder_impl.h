// BucketAdder's code. Each group has a file that instantiates it, so that they compile in parallel.
#pragma once

#include "cuda/msm/adder.h"
#include "cuda/msm/msm_plan.h"
#include "cuda/msm/residues/add.h"
#include "cuda/residues/tables.h"

namespace cuzk::gpu {

template <class F>
BucketAdder<F>::BucketAdder(const SumStreams& streams, Workspace& workspace,
                            const ListLimits& limits, Arithmetic arithmetic)
    : stream_(streams.adding),
      shares_card_(streams.shares_card),
      arithmetic_(arithmetic),
      tables_(workspace.take<ResidueTables>(1)),
      left_runs_(workspace.take<uint32_t>(
          divide_up(std::max(limits.keys, ScheduleMaker::most_pieces(limits)), kRunsAWarp<F>))),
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
  const bool is_beside = shares_card_ || (sorts_beside(std::is_same_v<F, Fp2>, arithmetic_) &&
                                          previous && !previous->has_passed());
  const uint32_t phases = form == KeyForm::kTurned ? 3 : 1;
  const Schedule schedule =
      maker_.make(slot, list, phases, count, is_beside ? SortPace::kBeside : SortPace::kAlone);

  add_pieces(schedule, points, piece_sums_);
  for (uint32_t round = 0; Schedule::sums_after(schedule.most_pieces, round) > Schedule::kFewSums;
       ++round) {
    launch(stream_, schedule.shared_count, AddPieceSums<F>{schedule, round, piece_sums_});
  }
  for (uint32_t phase = 0; phase < phases; ++phase) {
    keep_pace();
    const Runs<F> runs{schedule, points, piece_sums_, buckets, phase * count, phases == 3};
    add_runs(runs, count);
    if (schedule.most_pieces > 0) launch(stream_, count, AddLastSums<F>{runs});
    if (list.size() >= kLongList) kernel_ends_.emplace_back(stream_);
  }
  list_ends_[slot].emplace(stream_);
}

template <class F>
void BucketAdder<F>::add_pieces(const Schedule& schedule, const ListPoints<F>& points,
                                Bucket<F>* sums) {
  add_runs({schedule, points, sums}, schedule.shared_count);
}

template <class F>
void BucketAdder<F>::add_runs(const Runs<F>& runs, uint32_t count) {
  if (arithmetic_ == Arithmetic::kMontgomery) return launch(stream_, count, AddRuns<F>{runs});
  if (!has_tables_) stream_.copy(tables_, &ResidueTables::get(), 1);
  has_tables_ = true;
  add_as_residues(stream_, runs, count, tables_, left_runs_);
  launch(stream_, divide_up(count, kRunsAWarp<F>),
         AddLeftRuns<F>{runs, left_runs_, kRunsAWarp<F>, &tables_->stored});
}

template <class F>
void BucketAdder<F>::keep_pace() {
  for (; kernel_ends_.size() > 1; kernel_ends_.pop_front()) kernel_ends_.front().wait();
}

}  // namespace cuzk::gpu
