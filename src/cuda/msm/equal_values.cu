#include <bit>

#include "cuda/msm/equal_values.h"
#include "cuda/residues/stored.h"
#include "cuda/runtime/launch.h"

namespace cuzk::gpu {
namespace {

// A hash table in which each slot keeps the least index of the values that fall into it. Values
// that lose their slot to a different one are not merged, which only costs time.
struct FirstIndices {
  uint32_t* slots;
  uint32_t mask;

  CUZK_HD uint32_t* slot_of(const Fr& value) const { return slots + (value.montgomery[0] & mask); }
};

// Also clears the scalars of the identity, which the MSM would have to add with care.
template <class F>
struct NoteValues {
  static constexpr size_t kLeavesSharedBytes = kSortSharedBytes;

  const StoredPoint<F>* points;
  Fr* values;
  FirstIndices table;

  CUZK_HD void operator()(uint32_t i) const {
    if (StoredPoint<F>{points[i]}.is_identity()) values[i] = {};
    const Fr value = values[i];
    if (!value.is_zero()) lower_to(table.slot_of(value), i);
  }
};

// A value's leader is the first one that equals it.
struct FindLeaders {
  static constexpr size_t kLeavesSharedBytes = kSortSharedBytes;

  const Fr* values;
  FirstIndices table;
  uint32_t* leaders;
  uint32_t* is_followed;

  CUZK_HD void operator()(uint32_t i) const {
    const Fr value = values[i];
    const uint32_t first = value.is_zero() ? i : *table.slot_of(value);
    const bool follows = first != i && Fr{values[first]} == value;
    leaders[i] = follows ? first : i;
    if (follows) is_followed[first] = 1;
  }
};

// Replaces each leader by the key of its group, and moves the group's scalar behind the others.
struct ListGroups {
  static constexpr size_t kLeavesSharedBytes = kSortSharedBytes;

  const uint32_t* groups_before;
  uint32_t groups;
  uint32_t* keys;
  Fr* values;
  Fr* group_values;

  CUZK_HD void operator()(uint32_t i) const {
    const uint32_t leader = keys[i];
    const uint32_t group = groups_before[leader];
    const bool is_merged = groups_before[leader + 1] != group && group < groups;
    keys[i] = is_merged ? group : kNoKey;
    if (!is_merged) return;
    if (leader == i) group_values[group] = values[i];
    values[i] = {};
  }
};

template <class F>
struct StoreSums {
  static constexpr uint32_t kBlocks = kBucketBlocks<F>;

  const Bucket<F>* sums;
  StoredPoint<F>* points;

  CUZK_HD void operator()(uint32_t i) const {
    const Bucket<F> sum = sums[i];
    points[i] = sum.is_identity() ? StoredPoint<F>{} : sum.to_affine();
  }
};

}  // namespace

template <class F>
EqualValueMerger<F>::EqualValueMerger(const SumStreams& streams, Workspace& workspace, size_t count)
    : streams_(streams),
      count_(count),
      groups_(most_groups(count)),
      slots_(std::bit_ceil(2 * count)),
      values_(workspace.take<Fr>(count + groups_)),
      table_(workspace.take<uint32_t>(slots_)),
      keys_(workspace.take<uint32_t>(count)),
      numbers_(workspace.take<uint32_t>(count + 1)),
      scratch_{workspace.take<uint8_t>(scratch_bytes_for(count + 1)), scratch_bytes_for(count + 1)},
      sums_(workspace.take<Bucket<F>>(groups_)),
      merged_(workspace.take<StoredPoint<F>>(groups_)) {}

template <class F>
SlicePair<F> EqualValueMerger<F>::merge(const BorrowedAdder<F>& borrowed,
                                        const StoredPoint<F>* points) const {
  const Stream& sorting = streams_.sorting;
  const FirstIndices table{table_, slots_ - 1};
  sorting.fill_bytes(table_, 0xff, slots_ * sizeof(uint32_t));
  sorting.clear(numbers_, count_ + 1);
  sorting.clear(values_ + count_, groups_);
  launch(sorting, count_, NoteValues<F>{points, values_, table});
  launch(sorting, count_, FindLeaders{values_, table, keys_, numbers_});
  exclusive_sum(sorting, scratch_, numbers_, count_ + 1);
  launch(sorting, count_, ListGroups{numbers_, groups_, keys_, values_, values_ + count_});

  streams_.adding.clear(sums_, groups_);
  for (const Range piece : split({0, count_}, borrowed.longest_list)) {
    borrowed.adder.add({keys_ + piece.begin, nullptr, static_cast<uint32_t>(piece.size())},
                       KeyForm::kPlain, {points + piece.begin}, sums_, groups_);
  }
  launch(streams_.adding, groups_, StoreSums<F>{sums_, merged_});
  store_for(borrowed.adder.arithmetic(), streams_.adding, merged_, groups_);
  return {PointSlice<F>{points, {0, count_}}, PointSlice<F>{merged_, {count_, count_ + groups_}}};
}

template class EqualValueMerger<Fp>;
template class EqualValueMerger<Fp2>;

}  // namespace cuzk::gpu
