#include <cstring>

#include "cuda/memory/transfer.h"
#include "cuda/runtime/launch.h"
#include "math/point_encoding.h"

namespace cuzk::gpu {
namespace {

// One thread copies about 5 GB a second; this many keep PCIe and a fast disk busy.
constexpr size_t kLanes = 8;
constexpr size_t kLaneBytes = PinnedCache::kBlockBytes;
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

Transfer::Lane::Lane(const Card& card, const RightOfWay* yields_to)
    : stream(card, yields_to == nullptr ? StreamPriority::kHigh : StreamPriority::kMiddle,
             yields_to),
      pinned(allocate_pinned(kLaneBytes)),
      first_bad(1) {}

Transfer::Transfer(const Card& card, const RightOfWay* yields_to)
    : card_(card), yields_to_(yields_to), pool_(kLanes) {
  // Now, so that a task needs nothing of a card that other programs may fill.
  while (idle_.size() < kLanes) idle_.push_back(std::make_unique<Lane>(card, yields_to));
}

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
    if (!lane) lane = std::make_unique<Lane>(card_, yields_to_);
    const std::shared_ptr<void> on_leaving(nullptr, [&](void* /*nothing*/) {
      const std::scoped_lock lock(mutex_);
      idle_.push_back(std::move(lane));
    });
    body(*lane,
         {std::max(range.begin, (first + i) * step), std::min(range.end, (first + i + 1) * step)});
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

void Transfer::send_block(Lane& lane, const PointSource& source, Range points, size_t point_bytes,
                          void* to) {
  const size_t bytes = points.size() * point_bytes;
  const size_t offset = points.begin * point_bytes;
  std::shared_ptr<const uint8_t> kept;
  if (source.shelf != nullptr) {
    kept = source.shelf->block(offset / kLaneBytes, [&](size_t from, std::span<uint8_t> block) {
      source.file.read(source.vector, from / point_bytes, block);
    });
  }
  auto* own = static_cast<uint8_t*>(lane.pinned.get());
  if (!kept) source.file.read(source.vector, points.begin, {own, bytes});
  lane.stream.copy_bytes(to, kept ? kept.get() + offset % kLaneBytes : own, bytes);
  lane.stream.wait();
}

template <class F>
void Transfer::load(const PointSource& source, Range points, Affine<F>* to,
                    const std::stop_token& stop) {
  for_pieces(points, kLaneBytes / sizeof(Affine<F>), [&](Lane& lane, Range piece) {
    throw_if_stopped(stop);
    if (to == nullptr && lane.on_card.size() == 0) lane.on_card = Array<uint8_t>(kLaneBytes);
    Affine<F>* target = to != nullptr ? to + (piece.begin - points.begin)
                                      : reinterpret_cast<Affine<F>*>(lane.on_card.data());
    send_block(lane, source, piece, sizeof(Affine<F>), target);
    decode(lane.stream, source, piece, target, lane.first_bad.data());
  });
}

template <class F>
void Transfer::load_encoded(const PointSource& source, Range points, Affine<F>* to,
                            const std::stop_token& stop) {
  for_pieces(points, kLaneBytes / sizeof(Affine<F>), [&](Lane& lane, Range piece) {
    throw_if_stopped(stop);
    send_block(lane, source, piece, sizeof(Affine<F>), to + (piece.begin - points.begin));
  });
}

template <class F>
void Transfer::decode(const Stream& stream, const PointSource& source, Range points, Affine<F>* at,
                      uint32_t* first_bad) {
  stream.fill_bytes(first_bad, 0xff, sizeof(uint32_t));
  launch(stream, points.size(),
         DecodePoints<F>{at, source.file.may_hold_identity(source.vector), first_bad});
  const uint32_t bad = stream.fetch(first_bad);
  if (bad != kAllGood) source.file.fail_on_point(source.vector, points.begin + bad);
}

template void Transfer::load(const PointSource&, Range, G1Affine*, const std::stop_token&);
template void Transfer::load(const PointSource&, Range, G2Affine*, const std::stop_token&);
template void Transfer::load_encoded(const PointSource&, Range, G1Affine*, const std::stop_token&);
template void Transfer::load_encoded(const PointSource&, Range, G2Affine*, const std::stop_token&);
template void Transfer::decode(const Stream&, const PointSource&, Range, G1Affine*, uint32_t*);
template void Transfer::decode(const Stream&, const PointSource&, Range, G2Affine*, uint32_t*);

}  // namespace cuzk::gpu
