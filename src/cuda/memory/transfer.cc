#include <cstring>

#include "cuda/memory/transfer.h"

namespace cuzk::gpu {
namespace {

// One thread copies about 5 GB a second; this many keep PCIe and a fast disk busy.
constexpr size_t kChannels = 8;
constexpr size_t kChannelBytes = PinnedCache::kBlockBytes;
constexpr size_t kUploadStep = size_t{1} << 21;

}  // namespace

Transfer::Channel::Channel(const Card& card, const RightOfWay* yields_to, Room room)
    : stream(card, yields_to == nullptr ? StreamPriority::kHigh : StreamPriority::kMiddle,
             yields_to),
      pinned(allocate_pinned(kChannelBytes)),
      first_bad(1) {
  if (room == Room::kForDecoding) on_card = Array<uint8_t>(kChannelBytes);
}

Transfer::Transfer(const Card& card, const RightOfWay* yields_to, LinkLimit& limit, Room room)
    : card_(card), yields_to_(yields_to), room_(room), link_(limit), pool_(kChannels) {
  // Now, so that a task needs nothing of a card that other programs may fill.
  while (idle_.size() < kChannels)
    idle_.push_back(std::make_unique<Channel>(card, yields_to, room));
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
    if (!channel) channel = std::make_unique<Channel>(card_, yields_to_, room_);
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

template <class Stored>
void Transfer::send_encoded(Channel& channel, const PointSource& source, Range points, Stored* to) {
  const std::span bytes(static_cast<uint8_t*>(channel.pinned.get()),
                        points.size() * sizeof(Stored));
  source.file.read(source.vector, points.begin, bytes);
  link_.copy(channel.stream, to, bytes.data(), bytes.size());
}

template <class Stored>
void Transfer::send_decoded(Channel& channel, const PointSource& source, Range points, Stored* to) {
  require(to != nullptr, ErrorCode::kInternal, "this transfer has no room to decode points in");
  send_encoded(channel, source, points, to);
  const Decoder decoder = source.decoder(channel.stream, channel.first_bad.data());
  decoder.decode(to, points);
  source.check(decoder);
}

template <class Stored>
std::shared_ptr<const Stored> Transfer::from_shelf(Channel& channel, const PointSource& source,
                                                   Range points) {
  constexpr size_t kBlockPoints = kChannelBytes / sizeof(Stored);
  if (source.shelf == nullptr) return nullptr;
  PinnedCache::Shelf::Read fill = [&](size_t offset, std::span<uint8_t> block) {
    auto* on_card = reinterpret_cast<Stored*>(channel.on_card.data());
    send_decoded(channel, source,
                 {offset / sizeof(Stored), (offset + block.size()) / sizeof(Stored)}, on_card);
    link_.copy(channel.stream, block.data(), on_card, block.size());
  };
  if (room_ == Room::kNone) fill = nullptr;
  const std::shared_ptr<const uint8_t> block =
      source.shelf->block(points.begin / kBlockPoints, fill);
  if (!block) return nullptr;
  return {block, reinterpret_cast<const Stored*>(block.get()) + points.begin % kBlockPoints};
}

template <class Stored>
void Transfer::load(const PointSource& source, Range points, Stored* to,
                    const std::stop_token& stop) {
  for_pieces(points, kChannelBytes / sizeof(Stored), [&](Channel& channel, Range piece) {
    throw_if_stopped(stop);
    Stored* target = to != nullptr ? to + (piece.begin - points.begin)
                                   : reinterpret_cast<Stored*>(channel.on_card.data());
    const auto kept = from_shelf<Stored>(channel, source, piece);
    if (!kept) return send_decoded(channel, source, piece, target);
    if (to != nullptr)
      link_.copy(channel.stream, target, kept.get(), piece.size() * sizeof(Stored));
  });
}

template <class Stored>
std::vector<Range> Transfer::fetch(const PointSource& source, Range points, Stored* to,
                                   const std::stop_token& stop) {
  std::mutex mutex;
  std::vector<Range> pieces;
  for_pieces(points, kChannelBytes / sizeof(Stored), [&](Channel& channel, Range piece) {
    throw_if_stopped(stop);
    Stored* target = to + (piece.begin - points.begin);
    if (const auto kept = from_shelf<Stored>(channel, source, piece)) {
      return link_.copy(channel.stream, target, kept.get(), piece.size() * sizeof(Stored));
    }
    send_encoded(channel, source, piece, target);
    const std::scoped_lock lock(mutex);
    pieces.push_back(piece);
  });
  std::ranges::sort(pieces, {}, &Range::begin);
  std::vector<Range> joined;
  for (const Range piece : pieces) {
    if (joined.empty() || joined.back().end != piece.begin) joined.push_back(piece);
    joined.back().end = piece.end;
  }
  return joined;
}

template void Transfer::load(const PointSource&, Range, HessianAffine*, const std::stop_token&);
template void Transfer::load(const PointSource&, Range, G2Affine*, const std::stop_token&);
template std::vector<Range> Transfer::fetch(const PointSource&, Range, HessianAffine*,
                                            const std::stop_token&);
template std::vector<Range> Transfer::fetch(const PointSource&, Range, G2Affine*,
                                            const std::stop_token&);

}  // namespace cuzk::gpu
