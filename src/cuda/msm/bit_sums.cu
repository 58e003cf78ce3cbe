#include "cuda/msm/bit_sums.h"
#include "cuda/runtime/launch.h"

namespace cuzk::gpu {
namespace {

// A point's key is its variable's values in all the witnesses. A wide variable has only zero bits.
struct ListBits {
  static constexpr size_t kLeavesSharedBytes = kSortSharedBytes;

  std::array<const uint64_t*, Backend::kMaxWitnesses> bits;
  uint32_t witnesses;
  PointIndex index;
  uint32_t first_variable;
  uint32_t first_point;
  uint32_t* keys;

  CUZK_HD void operator()(uint32_t i) const {
    const uint32_t j = first_variable + i;
    if (!index.contains(j)) return;
    uint32_t key = 0;
    for (uint32_t w = 0; w < witnesses; ++w) key |= (test_bit(bits[w], j) ? 1U : 0U) << w;
    keys[index.rank(j) - first_point] = key == 0 ? kNoKey : key;
  }
};

}  // namespace

template <class F>
BitSums<F>::BitSums(const SumStreams& streams, Workspace& workspace, size_t witnesses)
    : streams_(streams),
      witnesses_(witnesses),
      buckets_(workspace.take<Bucket<F>>(bucket_count())),
      folder_(streams.adding, workspace, 1, witnesses) {}

template <class F>
void BitSums<F>::start() {
  streams_.adding.clear(buckets_, bucket_count());
}

template <class F>
void BitSums<F>::add(const BorrowedAdder<F>& borrowed, const PointSlice<F>& slice,
                     const HostPointIndex& index, std::span<const WitnessView> witnesses) {
  std::array<const uint64_t*, Backend::kMaxWitnesses> bits{};
  for (size_t w = 0; w < witnesses.size(); ++w) bits[w] = witnesses[w].bits;
  for (const Range piece : split(slice.range, borrowed.longest_list)) {
    const Range variables = index.variables_of(piece);
    launch(streams_.sorting, variables.size(),
           ListBits{bits, static_cast<uint32_t>(witnesses_), index.on_card,
                    static_cast<uint32_t>(variables.begin), static_cast<uint32_t>(piece.begin),
                    borrowed.keys});
    borrowed.adder.add({borrowed.keys, nullptr, static_cast<uint32_t>(piece.size())},
                       KeyForm::kPlain, {slice.points + (piece.begin - slice.range.begin)},
                       buckets_, bucket_count());
  }
}

template <class F>
std::vector<Point<F>> BitSums<F>::finish() {
  std::vector<Point<F>> sums;
  for (const Bucket<F>& sum : folder_.fold(buckets_)) sums.push_back(to_point(sum));
  return sums;
}

template class BitSums<Fp>;
template class BitSums<Fp2>;

}  // namespace cuzk::gpu
