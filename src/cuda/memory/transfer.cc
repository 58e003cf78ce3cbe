#include <cstring>

#include "cuda/memory/decode.h"
#include "cuda/memory/transfer.h"

namespace cuzk::gpu {
namespace {

// One thread copies about 5 GB a second; this many keep PCIe and a fast disk busy.
constexpr size_t kChannels = 8;
constexpr size_t kChannelBytes = PinnedCache::kBlockBytes;
constexpr size_t kUploadStep = size_t{1} << 21;

}  // namespace

Transfer::Channel::Channel(const Card& card, const RightOfWay* yields_to)
    : stream(card, yields_to == nullptr ? StreamPriority::kHigh : StreamPriority::kMiddle,
             yields_to),
      pinned(allocate_pinned(kChannelBytes)),
      first_bad(1) {}

Transfer::Transfer(const Card& card, const RightOfWay* yields_to, LinkLimit& limit)
    : card_(card), yields_to_(yields_to), link_(limit), pool_(kChannels) {
  // Now, so that a task needs nothing of a card that other programs may fill.
  while (idle_.size() < kChannels) idle_.push_back(std::make_unique<Channel>(card, yields_to));
}

void Transfer::reserve_room_for_checks() {
  for (const auto& channel : idle_) channel->on_card = Array<uint8_t>(kChannelBytes);
}

void Transfer::for_pieces(Range range, size_t step,
                          const std::function<void(Channel&, Range)>& body) {
  if (range.size() == 0) return;
  const size_t first = range.begin / step;
  pool_.for_each(divide_up(range.end, step) - first, [&](size_t i) {
    card_.select();
    std::unique_ptr<Channel> channel;
    if (const std::scoped_lock lock(mutex_); !idle_.empty()) {
      channel = std::move(idle_.back());
      idle_.pop_back();
    }
    if (!channel) channel = std::make_unique<Channel>(card_, yields_to_);
    const std::shared_ptr<void> on_leaving(nullptr, [&](void* /*nothing*/) {
      const std::scoped_lock lock(mutex_);
      idle_.push_back(std::move(channel));
    });
    body(*channel,
         {std::max(range.begin, (first + i) * step), std::min(range.end, (first + i + 1) * step)});
  });
}

void Transfer::upload_bytes(void* to, const void* from, size_t bytes) {
  for_pieces({0, bytes}, kUploadStep, [&](Channel& channel, Range piece) {
    std::memcpy(channel.pinned.get(), static_cast<const uint8_t*>(from) + piece.begin,
                piece.size());
    link_.copy(channel.stream, static_cast<uint8_t*>(to) + piece.begin, channel.pinned.get(),
               piece.size());
  });
}

void Transfer::send_block(Channel& channel, const PointSource& source, Range points,
                          size_t point_bytes, void* to) {
  const size_t bytes = points.size() * point_bytes;
  const size_t offset = points.begin * point_bytes;
  std::shared_ptr<const uint8_t> kept;
  if (source.shelf != nullptr) {
    kept = source.shelf->block(offset / kChannelBytes, [&](size_t from, std::span<uint8_t> block) {
      source.file.read(source.vector, from / point_bytes, block);
    });
  }
  auto* own = static_cast<uint8_t*>(channel.pinned.get());
  if (!kept) source.file.read(source.vector, points.begin, {own, bytes});
  link_.copy(channel.stream, to, kept ? kept.get() + offset % kChannelBytes : own, bytes);
}

template <class Stored>
void Transfer::load(const PointSource& source, Range points, Stored* to,
                    const std::stop_token& stop) {
  for_pieces(points, kChannelBytes / sizeof(Stored), [&](Channel& channel, Range piece) {
    throw_if_stopped(stop);
    if (to == nullptr && channel.on_card.size() == 0)
      channel.on_card = Array<uint8_t>(kChannelBytes);
    Stored* target = to != nullptr ? to + (piece.begin - points.begin)
                                   : reinterpret_cast<Stored*>(channel.on_card.data());
    send_block(channel, source, piece, sizeof(Stored), target);
    decode(channel.stream, source, piece, target, channel.first_bad.data());
  });
}

template <class Stored>
void Transfer::load_encoded(const PointSource& source, Range points, Stored* to,
                            const std::stop_token& stop) {
  for_pieces(points, kChannelBytes / sizeof(Stored), [&](Channel& channel, Range piece) {
    throw_if_stopped(stop);
    send_block(channel, source, piece, sizeof(Stored), to + (piece.begin - points.begin));
  });
}

template <class Stored>
void Transfer::decode(const Stream& stream, const PointSource& source, Range points, Stored* at,
                      uint32_t* first_bad) {
  const std::optional<size_t> bad = decode_points(
      stream, at, points.size(), source.file.may_hold_identity(source.vector), first_bad);
  if (bad) source.file.fail_on_point(source.vector, points.begin + *bad);
}

template void Transfer::load(const PointSource&, Range, HessianAffine*, const std::stop_token&);
template void Transfer::load_encoded(const PointSource&, Range, HessianAffine*,
                                     const std::stop_token&);
template void Transfer::decode(const Stream&, const PointSource&, Range, HessianAffine*, uint32_t*);
template void Transfer::load(const PointSource&, Range, G2Affine*, const std::stop_token&);
template void Transfer::load_encoded(const PointSource&, Range, G2Affine*, const std::stop_token&);
template void Transfer::decode(const Stream&, const PointSource&, Range, G2Affine*, uint32_t*);

}  // namespace cuzk::gpu
