#include <cstring>

#include "cuda/launch.h"
#include "cuda/transfer.h"
#include "groth16/prepared_file.h"
#include "math/point_encoding.h"

namespace cuzk::gpu {
namespace {

// One thread copies about 5 GB a second; this many keep PCIe and a fast disk busy.
constexpr size_t kLanes = 8;
// A block of a prepared key, so that its digest is checked as it passes.
constexpr size_t kLaneBytes = PreparedLayout::kBlockPoints * sizeof(G1Affine);
constexpr size_t kUploadStep = size_t{1} << 21;
constexpr uint32_t kAllGood = ~0U;

template <class F>
struct DecodePoints {
  static constexpr uint32_t kBlocks = 2;

  Affine<F>* points;
  bool allow_identity;
  uint32_t* first_bad;

  CUZK_HD void operator()(uint32_t i) const {
    Affine<F> point = points[i];
    if (!decode_in_place(point, allow_identity)) lower_to(first_bad, i);
    points[i] = point;
  }
};

}  // namespace

Transfer::Lane::Lane(const Card& card)
    : stream(card), pinned(allocate_pinned(kLaneBytes)), on_card(kLaneBytes), first_bad(1) {}

Transfer::Transfer(const Card& card) : card_(card), pool_(kLanes) {}

void Transfer::for_pieces(Range range, size_t step, const std::function<void(Lane&, Range)>& body) {
  if (range.size() == 0) return;
  const size_t first = range.begin / step;
  pool_.for_each(divide_up(range.end, step) - first, [&](size_t i) {
    card_.select();
    std::unique_ptr<Lane> lane;
    if (const std::scoped_lock lock(mutex_); !idle_.empty()) {
      lane = std::move(idle_.back());
      idle_.pop_back();
    }
    if (!lane) lane = std::make_unique<Lane>(card_);
    body(*lane,
         {std::max(range.begin, (first + i) * step), std::min(range.end, (first + i + 1) * step)});
    const std::scoped_lock lock(mutex_);
    idle_.push_back(std::move(lane));
  });
}

void Transfer::upload_bytes(void* to, const void* from, size_t bytes) {
  for_pieces({0, bytes}, kUploadStep, [&](Lane& lane, Range piece) {
    std::memcpy(lane.pinned.get(), static_cast<const uint8_t*>(from) + piece.begin, piece.size());
    lane.stream.copy_bytes(static_cast<uint8_t*>(to) + piece.begin, lane.pinned.get(),
                           piece.size());
    lane.stream.wait();
  });
}

template <class F>
void Transfer::load(const KeyFile& file, KeyVector vector, Range points, Affine<F>* to,
                    const std::stop_token& stop) {
  for_pieces(points, kLaneBytes / sizeof(Affine<F>), [&](Lane& lane, Range piece) {
    throw_if_stopped(stop);
    const size_t bytes = piece.size() * sizeof(Affine<F>);
    file.read(vector, piece.begin, {static_cast<uint8_t*>(lane.pinned.get()), bytes});
    Affine<F>* target = to != nullptr ? to + (piece.begin - points.begin)
                                      : reinterpret_cast<Affine<F>*>(lane.on_card.data());
    lane.stream.copy_bytes(target, lane.pinned.get(), bytes);
    lane.stream.fill_bytes(lane.first_bad.data(), 0xff, sizeof(uint32_t));
    launch(lane.stream, piece.size(),
           DecodePoints<F>{target, file.may_hold_identity(vector), lane.first_bad.data()});
    const uint32_t bad = lane.stream.fetch(lane.first_bad.data());
    if (bad != kAllGood) file.fail_on_point(vector, piece.begin + bad);
  });
}

template void Transfer::load(const KeyFile&, KeyVector, Range, G1Affine*, const std::stop_token&);
template void Transfer::load(const KeyFile&, KeyVector, Range, G2Affine*, const std::stop_token&);

}  // namespace cuzk::gpu
