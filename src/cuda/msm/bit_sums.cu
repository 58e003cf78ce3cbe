#include "cuda/msm/bit_sums.h"
#include "cuda/runtime/launch.h"

namespace cuzk::gpu {
namespace {

struct ListBits {
  std::array<const uint64_t*, Backend::kMaxWitnesses> bits;
  uint32_t witnesses;
  PointIndex index;
  uint32_t first_variable;
  uint32_t first_point;
  uint32_t* count;
  uint32_t* keys;
  uint32_t* entries;

  CUZK_HD void operator()(uint32_t i) const {
    const uint32_t j = first_variable + i;
    if (!index.contains(j)) return;
    uint32_t key = 0;
    for (uint32_t w = 0; w < witnesses; ++w) key |= (test_bit(bits[w], j) ? 1U : 0U) << w;
    if (key == 0) return;
    const uint32_t at = take_next(count);
    keys[at] = key;
    entries[at] = index.rank(j) - first_point;
  }
};

}  // namespace

template <class F>
BitSums<F>::BitSums(const Stream& stream, Workspace& workspace, size_t witnesses)
    : stream_(stream),
      witnesses_(witnesses),
      count_(workspace.take<uint32_t>(1)),
      buckets_(workspace.take<Point<F>>(bucket_count())),
      folds_(workspace.take<Point<F>>(witnesses + 1)) {}

template <class F>
void BitSums<F>::start() {
  stream_.clear(buckets_, bucket_count());
}

template <class F>
void BitSums<F>::add(BucketAdder<F>& adder, const PointSlice<F>& slice, const PointIndex& index,
                     std::span<const WitnessView> witnesses, Range variables) {
  std::array<const uint64_t*, Backend::kMaxWitnesses> bits{};
  for (size_t w = 0; w < witnesses.size(); ++w) bits[w] = witnesses[w].bits;
  for (const Range piece : split(variables, adder.capacity())) {
    stream_.clear(count_, 1);
    launch(
        stream_, piece.size(),
        ListBits{bits, static_cast<uint32_t>(witnesses_), index, static_cast<uint32_t>(piece.begin),
                 static_cast<uint32_t>(slice.range.begin), count_, adder.keys(), adder.entries()});
    adder.add(stream_.fetch(count_), slice.points, buckets_, bucket_count());
  }
}

template <class F>
std::vector<Point<F>> BitSums<F>::finish(BucketAdder<F>& adder) {
  std::vector<Point<F>> sums = adder.fold(buckets_, 1, witnesses_, folds_);
  sums.pop_back();
  return sums;
}

template class BitSums<Fp>;
template class BitSums<Fp2>;

}  // namespace cuzk::gpu
