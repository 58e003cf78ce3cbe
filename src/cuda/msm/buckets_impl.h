// BucketAdder's code. Each group has a file that instantiates it, so that they compile in parallel.
#pragma once

#include <bit>

#include "cuda/msm/bucket_kernels.h"

namespace cuzk::gpu {

// These keep every block under a few milliseconds, so that urgent work never waits long.
template <class F>
constexpr size_t kLongestRun = std::is_same_v<F, Fp> ? 96 : 48;
template <class F>
constexpr size_t kMostPairs = std::is_same_v<F, Fp> ? 160 : 96;
// Short runs make many carries, and long ones leave a small list to few threads.
constexpr size_t kShortestRun = 8;

template <class F>
BucketAdder<F>::BucketAdder(const Stream& stream, Workspace& workspace, const AdderPlan& plan)
    : stream_(stream),
      plan_(plan),
      keys_{workspace.take<uint32_t>(plan.entries), workspace.take<uint32_t>(plan.entries)},
      entries_{workspace.take<uint32_t>(plan.entries), workspace.take<uint32_t>(plan.entries)},
      scratch_{nullptr, scratch_bytes_for(std::max(plan.entries, plan.buckets + 1))},
      starts_(workspace.take<uint32_t>(plan.buckets + 1)),
      first_groups_(workspace.take<uint32_t>(plan.buckets + 1)),
      group_keys_(workspace.take<uint32_t>(plan.pairs)),
      padded_(workspace.take<uint32_t>(2 * plan.pairs)),
      pair_sums_{workspace.take<F>(2 * plan.pairs), workspace.take<F>(plan.pairs)} {
  scratch_.memory = workspace.take<uint8_t>(scratch_.bytes);
  size_t carries =
      std::min(divide_up(plan.entries, kShortestRun),
               threads_for<AddRuns<F, NamedPoints<F>>>(stream, plan.entries, kLongestRun<F>));
  for (size_t i = 0; i < 2; ++i, carries = divide_up(carries, kShortestRun)) {
    carries_[i] = workspace.take<Point<F>>(carries);
    carry_keys_[i] = workspace.take<uint32_t>(carries);
  }
}

template <class F>
void BucketAdder<F>::add(size_t count, const Affine<F>* points, Point<F>* buckets,
                         size_t bucket_count) {
  if (count == 0) return;
  require(count <= plan_.entries && bucket_count <= plan_.buckets, ErrorCode::kInternal,
          "a list of points is longer than its plan");
  sort_pairs(stream_, scratch_, keys_, entries_, count, std::bit_width(bucket_count - 1));
  const uint32_t levels = plan_.levels_for(count, bucket_count);
  if (levels == 0) {
    add_runs(NamedPoints<F>{points, entries_.now}, keys_.now, count, buckets);
  } else {
    add_in_groups(count, points, buckets, bucket_count, levels);
  }
}

// Halves the list `levels` times by affine additions, and leaves the rest to add_runs.
template <class F>
void BucketAdder<F>::add_in_groups(size_t count, const Affine<F>* points, Point<F>* buckets,
                                   size_t bucket_count, uint32_t levels) {
  launch(stream_, bucket_count + 1,
         FindBucketStarts{keys_.now, static_cast<uint32_t>(count), starts_});
  launch(stream_, bucket_count, CountGroups{starts_, levels, first_groups_});
  stream_.clear(first_groups_ + bucket_count, 1);
  exclusive_sum(stream_, scratch_, first_groups_, bucket_count + 1);
  const size_t groups = stream_.fetch(first_groups_ + bucket_count);

  const size_t chunks = divide_up(groups, 2 * plan_.pairs >> levels);
  for (const Range chunk : split({0, groups}, divide_up(groups, chunks))) {
    const auto first = static_cast<uint32_t>(chunk.begin);
    launch(
        stream_, chunk.size(),
        FindGroupBuckets{first_groups_, static_cast<uint32_t>(bucket_count), first, group_keys_});
    launch(stream_, chunk.size() << levels,
           PadGroups{entries_.now, starts_, first_groups_, group_keys_, first, levels, padded_});
    PointPlanes<F> sums =
        add_pairs(NamedPoints<F>{points, padded_}, chunk.size() << (levels - 1), pair_sums_[0]);
    for (uint32_t level = 1; level < levels; ++level) {
      sums = add_pairs(sums, chunk.size() << (levels - 1 - level), pair_sums_[level % 2]);
    }
    add_runs(sums, group_keys_, chunk.size(), buckets);
  }
}

template <class F>
template <class Source>
PointPlanes<F> BucketAdder<F>::add_pairs(const Source& source, size_t pairs, F* room) {
  const StaggeredShares<kAffineBlocks<F>> shares(stream_, pairs, kMostPairs<F>);
  const PointPlanes<F> sums{room, room + pairs};
  launch(stream_, shares.threads(), AddPairs<F, Source>{source, shares, sums});
  return sums;
}

template <class F>
template <class Source>
void BucketAdder<F>::add_runs(const Source& source, const uint32_t* keys, size_t count,
                              Point<F>* buckets) {
  // Returns the number of carries.
  const auto pass = [&]<class From>(const From& from, size_t length, size_t run, size_t to) {
    const size_t threads = divide_up(length, run);
    launch(stream_, threads,
           AddRuns<F, From>{from, keys, static_cast<uint32_t>(length), static_cast<uint32_t>(run),
                            buckets, carries_[to], carry_keys_[to]});
    keys = carry_keys_[to];
    return threads;
  };
  const size_t threads = threads_for<AddRuns<F, Source>>(stream_, count, kLongestRun<F>);
  size_t left = pass(source, count, std::max(kShortestRun, divide_up(count, threads)), 0);
  // The first thread has no carry.
  for (size_t from = 0; left > 1; from = 1 - from) {
    left = pass(carries_[from], left, kShortestRun, 1 - from);
  }
}

template <class F>
std::vector<Point<F>> BucketAdder<F>::fold(Point<F>* buckets, size_t rows, uint32_t bits,
                                           Point<F>* staging) {
  for (uint32_t step = 0; step < bits; ++step) {
    launch(stream_, rows * (step + 1) << (bits - 1 - step), FoldBuckets<F>{buckets, bits, step});
  }
  std::vector<Point<F>> sums(rows * (bits + 1));
  launch(stream_, sums.size(), GatherFolds<F>{buckets, bits, staging});
  stream_.download(sums.data(), staging, sums.size());
  return sums;
}

}  // namespace cuzk::gpu
