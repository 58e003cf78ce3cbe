#include "cuda/msm/adder.h"
#include "cuda/runtime/launch.h"
#include "cuda/setup/measure_card.h"

namespace cuzk::gpu {
namespace {

#ifdef __CUDACC__
constexpr uint32_t kThreadsAMultiprocessor = 2048;
constexpr uint32_t kEach = 256;  // The products or the reads of one thread.
constexpr size_t kMostBytes = kMeasuringBytes;
constexpr uint32_t kRunsAMultiprocessor = 3072;
constexpr uint32_t kTrialPoints = 1 << 20;
#else
constexpr uint32_t kThreadsAMultiprocessor = 16;
constexpr uint32_t kEach = 16;
constexpr size_t kMostBytes = size_t{1} << 20;
constexpr uint32_t kRunsAMultiprocessor = 2;
constexpr uint32_t kTrialPoints = 32;
#endif
constexpr size_t kLinkBytes = size_t{16} << 20;

struct Multiply {
  static constexpr uint32_t kBlocks = 4;

  Fp* results;

  CUZK_HD void operator()(uint32_t thread) const {
    const Fp factor = beta() + Fp::from(thread);
    Fp value = factor;
    CUZK_NO_UNROLL
    for (uint32_t i = 0; i < kEach; ++i) value *= factor;
    results[thread] = value;
  }
};

struct ReadScattered {
  const HessianAffine* points;
  uint32_t count;
  Fp* results;

  CUZK_HD void operator()(uint32_t thread) const {
    uint32_t state = thread * 0x9e3779b9;
    uint32_t sum = 0;
    for (uint32_t i = 0; i < kEach; ++i) {
      state = (state ^ state >> 15) * 0x85ebca6b + 1;
      const HessianAffine point = points[uint64_t{state} * count >> 32];
      for (size_t k = 0; k < FpTraits::kWords; ++k)
        sum += point.y.montgomery[k] ^ point.z.montgomery[k];
    }
    results[thread].montgomery[0] = sum;
  }
};

// The laws of addition do the same work for any coordinates, so these need not be points.
struct MakeUpCoordinates {
  Fp* coordinates;

  CUZK_HD void operator()(uint32_t i) const {
    coordinates[i] = (beta() + Fp::from(i)).squared().squared();
  }
};

// Makes every piece of a list a shared one. The entries of a piece name different points.
struct MakeUpPieces {
  Schedule schedule;
  uint32_t points;
  SharedPiece* pieces;

  CUZK_HD void operator()(uint32_t i) const {
    schedule.list.entries[i] = (i * 0x9e3779b1) & (points - 1);
    if (i < schedule.shared_count) pieces[i] = {i, 0};
  }
};

template <class Work>
double rate_of(const Stream& stream, size_t amount, const Work& work) {
  Milliseconds best = Milliseconds::max();
  for (int run = 0; run < 3; ++run) {
    const Event start(stream);
    work();
    const Event end(stream);
    end.wait();
    best = std::min(best, end.since(start));
  }
  return static_cast<double>(amount) / std::max(best.count(), 1e-6) * 1000;
}

// Returns the rates in Montgomery form and as residues. The runs are about as long as those of a
// large sum.
template <class F>
std::pair<double, double> rates_of_adding(const Stream& stream, Workspace workspace) {
  constexpr uint32_t kPieceBits = 4;
  constexpr uint32_t kParts = std::is_same_v<F, Fp> ? 1 : 2;
  const uint32_t runs = stream.card().multiprocessors * kRunsAMultiprocessor / kParts;
  const uint32_t points = kTrialPoints / kParts;
  auto* coordinates = workspace.take<Fp>(2 * kTrialPoints);
  auto* sums = workspace.take<Bucket<F>>(runs);
  auto* pieces = workspace.take<SharedPiece>(runs);
  const Schedule schedule{.list = {workspace.take<uint32_t>(runs << kPieceBits)},
                          .shared = pieces,
                          .piece_bits = kPieceBits,
                          .shared_count = runs};
  launch(stream, 2 * kTrialPoints, MakeUpCoordinates{coordinates});
  launch(stream, runs << kPieceBits, MakeUpPieces{schedule, points, pieces});
  const auto rate_in = [&](Arithmetic arithmetic) {
    BucketAdder<F> adder({stream, stream}, workspace, {1, runs}, arithmetic);
    return rate_of(stream, runs << kPieceBits, [&] {
      adder.add_pieces(schedule, {reinterpret_cast<const StoredPoint<F>*>(coordinates)}, sums);
    });
  };
  return {rate_in(Arithmetic::kMontgomery), rate_in(Arithmetic::kResidues)};
}

}  // namespace

CardGauge::CardGauge() : pinned_(allocate_pinned(kLinkBytes)) {}

CardProfile CardGauge::measure(const Stream& stream, Workspace workspace) const {
  CardProfile profile{.multiprocessors = stream.card().multiprocessors};
  std::tie(profile.g1_additions, profile.g1_residue_additions) =
      rates_of_adding<Fp>(stream, workspace);
  std::tie(profile.g2_additions, profile.g2_residue_additions) =
      rates_of_adding<Fp2>(stream, workspace);
  const size_t threads = size_t{profile.multiprocessors} * kThreadsAMultiprocessor;
  Fp* results = workspace.take<Fp>(threads);
  const size_t half = std::min(workspace.left(), kMostBytes) / 1024 * 512;
  auto* memory = workspace.take<uint8_t>(2 * half);
  const auto points = static_cast<uint32_t>(2 * half / sizeof(HessianAffine));
  const size_t link_bytes = std::min(kLinkBytes, half);

  profile.products =
      rate_of(stream, threads * kEach, [&] { launch(stream, threads, Multiply{results}); });
  profile.streamed_bytes =
      rate_of(stream, 2 * half, [&] { stream.copy_bytes(memory + half, memory, half); });
  profile.scattered_bytes = rate_of(stream, threads * kEach * sizeof(HessianAffine), [&] {
    launch(stream, threads,
           ReadScattered{reinterpret_cast<const HessianAffine*>(memory), points, results});
  });
  profile.link_bytes =
      rate_of(stream, link_bytes, [&] { stream.copy_bytes(memory, pinned_.get(), link_bytes); });
  return profile;
}

}  // namespace cuzk::gpu
