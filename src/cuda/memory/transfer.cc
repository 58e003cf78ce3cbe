#include "cuda/memory/transfer.h"

namespace cuzk::gpu {
namespace {

constexpr size_t kChannelBytes = PinnedCache::kBlockBytes;
constexpr size_t kUploadStep = size_t{1} << 21;
template <class Stored>
constexpr size_t kBlockPoints = kChannelBytes / sizeof(Stored);
// A thread loads a run of up to this many blocks before it waits to hear whether they were sound.
// A PoSt's key that loads meanwhile gets the thread only between two runs, so they are short.
constexpr size_t kBlocksARun = 4;

// A range is cut into pieces that end at multiples of `step`.
size_t count_pieces(Range range, size_t step) {
  return range.size() == 0 ? 0 : divide_up(range.end, step) - range.begin / step;
}

Range piece_of(Range range, size_t step, size_t index) {
  const size_t start = (range.begin / step + index) * step;
  return {std::max(range.begin, start), std::min(range.end, start + step)};
}

}  // namespace

Transfer::Channel::Channel(const Card& card, const RightOfWay* yields_to, Room room)
    : stream(card, yields_to == nullptr ? StreamPriority::kHigh : StreamPriority::kMiddle,
             yields_to),
      pinned(pin(kChannelBytes)),
      first_bad(2) {
  if (room == Room::kForDecoding) on_card = Array<uint8_t>(kChannelBytes);
}

Transfer::Transfer(const Card& card, const RightOfWay* yields_to, LinkLimit& limit, Room room,
                   size_t threads)
    : card_(card), yields_to_(yields_to), room_(room), link_(limit), pool_(threads) {
  // Now, so that a task needs nothing of a card that other programs may fill.
  while (idle_.size() < threads) idle_.push_back(std::make_unique<Channel>(card, yields_to, room));
}

void Transfer::on_channels(size_t count, const std::function<void(Channel&, size_t)>& body) {
  pool_.for_each(count, [&](size_t i) {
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
    body(*channel, i);
  });
}

void Transfer::for_pieces(Range range, size_t step,
                          const std::function<void(Channel&, Range)>& body) {
  on_channels(count_pieces(range, step),
              [&](Channel& channel, size_t i) { body(channel, piece_of(range, step, i)); });
}

void Transfer::upload_bytes(void* to, const void* from, size_t bytes) {
  for_pieces({0, bytes}, kUploadStep, [&](Channel& channel, Range piece) {
    copy_bytes(static_cast<uint8_t*>(channel.pinned.get()),
               {static_cast<const uint8_t*>(from) + piece.begin, piece.size()},
               stores_for_device());
    link_.copy(channel.stream, static_cast<uint8_t*>(to) + piece.begin, channel.pinned.get(),
               piece.size());
  });
}

template <class Stored>
void Transfer::send_encoded(Channel& channel, const PointSource& source, Range points, Stored* to) {
  const std::span bytes(static_cast<uint8_t*>(channel.pinned.get()),
                        points.size() * sizeof(Stored));
  source.file.read(source.vector, points.begin, bytes, stores_for_device());
  link_.copy(channel.stream, to, bytes.data(), bytes.size());
}

template <class Stored>
void Transfer::send_decoded(Channel& channel, const Decoder& decoder, const PointSource& source,
                            Range points, Stored* to) {
  require(to != nullptr, ErrorCode::kInternal, "this transfer has no room to decode points in");
  send_encoded(channel, source, points, to);
  decoder.decode(to, points);
}

template <class Stored>
std::shared_ptr<const Stored> Transfer::from_shelf(Channel& channel, const PointSource& source,
                                                   Range points) {
  if (source.shelf == nullptr) return nullptr;
  PinnedCache::Shelf::Read fill = [&](size_t offset, std::span<uint8_t> block) {
    auto* on_card = reinterpret_cast<Stored*>(channel.on_card.data());
    const Decoder decoder = source.decoder(channel.stream, channel.first_bad.data() + 1);
    send_decoded(channel, decoder, source,
                 {offset / sizeof(Stored), (offset + block.size()) / sizeof(Stored)}, on_card);
    source.check(decoder);
    link_.copy(channel.stream, block.data(), on_card, block.size());
  };
  if (room_ == Room::kNone) fill = nullptr;
  const std::shared_ptr<const uint8_t> block =
      source.shelf->block(points.begin / kBlockPoints<Stored>, fill);
  if (!block) return nullptr;
  return {block,
          reinterpret_cast<const Stored*>(block.get()) + points.begin % kBlockPoints<Stored>};
}

template <class Stored>
void Transfer::load(const PointSource& source, Range points, Stored* to,
                    const std::stop_token& stop) {
  const auto load_piece = [&](Channel& channel, const Decoder& decoder, Range piece) {
    if (to == nullptr && source.shelf != nullptr) {
      source.shelf->pin_ahead_of(piece.begin / kBlockPoints<Stored>);
      if (from_shelf<Stored>(channel, source, piece)) return;
    }
    Stored* target = to != nullptr ? to + (piece.begin - points.begin)
                                   : reinterpret_cast<Stored*>(channel.on_card.data());
    send_decoded(channel, decoder, source, piece, target);
  };
  const size_t pieces = count_pieces(points, kBlockPoints<Stored>);
  // The runs together can take every block, and a short vector still has one for each thread.
  const size_t runs = std::min(pieces, pool_.size() + pieces / kBlocksARun);
  // The threads take the blocks in the file's order, which suits a disk. Each reads its next block
  // while the card decodes its last.
  std::atomic<size_t> next = 0;
  on_channels(runs, [&](Channel& channel, size_t /*run*/) {
    const Decoder decoder = source.decoder(channel.stream, channel.first_bad.data());
    try {
      for (size_t taken = 0; taken < kBlocksARun; ++taken) {
        throw_if_stopped(stop);
        const size_t index = next++;
        if (index >= pieces) break;
        load_piece(channel, decoder, piece_of(points, kBlockPoints<Stored>, index));
      }
    } catch (...) {
      channel.stream.wait();  // The card may still be writing to `to`.
      throw;
    }
    source.check(decoder);
  });
}

template <class Stored>
std::vector<Range> Transfer::fetch(const PointSource& source, Range points, Stored* to,
                                   const std::stop_token& stop) {
  std::mutex mutex;
  std::vector<Range> pieces;
  const auto hold = link_.hold_way();
  for_pieces(points, kBlockPoints<Stored>, [&](Channel& channel, Range piece) {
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
