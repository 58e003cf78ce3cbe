// Moves data to the card through a few small pinned buffers, from several threads at once.
#pragma once

#include <mutex>
#include <stop_token>

#include "base/thread_pool.h"
#include "cuda/memory/link.h"
#include "cuda/memory/memory.h"
#include "cuda/memory/pinned_cache.h"
#include "groth16/keys/key_file.h"

namespace cuzk::gpu {

// One of a key's vectors, as it comes from the host.
struct PointSource {
  const KeyFile& file;
  KeyVector vector;
  PinnedCache::Shelf* shelf = nullptr;  // Keeps what is read, if it has room.
};

// Each call returns once the data is on the card, and is not ordered with any other stream.
class Transfer {
 public:
  // Its streams have priority over the main lane's, whose next kernels are waiting for its data.
  Transfer(const Card& card, const RightOfWay* yields_to, LinkLimit& limit);
  // Takes the card memory in which `load` checks points without keeping them, so that a key can
  // later load while other programs fill the card. It must come before any other call.
  void reserve_room_for_checks();

  Link& link() { return link_; }

  void upload_bytes(void* to, const void* from, size_t bytes);
  template <class T>
  void upload(T* to, std::span<const T> from) {
    upload_bytes(to, from.data(), from.size_bytes());
  }

  // Reads a key's points, and decodes and checks them on the card. `Stored` is a StoredPoint. If
  // `to` is null, the points are only checked.
  template <class Stored>
  void load(const PointSource& source, Range points, Stored* to, const std::stop_token& stop);
  // The same in two steps. The first launches no kernel, so it keeps its speed beside a running
  // sum.
  template <class Stored>
  void load_encoded(const PointSource& source, Range points, Stored* to,
                    const std::stop_token& stop);
  // The second step waits for the stream. `first_bad` is one word of scratch memory on the card.
  template <class Stored>
  static void decode(const Stream& stream, const PointSource& source, Range points, Stored* at,
                     uint32_t* first_bad);

 private:
  // What one copying thread works with.
  struct Channel {
    Channel(const Card& card, const RightOfWay* yields_to);

    Stream stream;
    Handle pinned;
    Array<uint8_t> on_card;  // For points that are checked without being kept.
    Array<uint32_t> first_bad;
  };

  // Calls body(channel, piece) for pieces that end at multiples of `step`.
  void for_pieces(Range range, size_t step, const std::function<void(Channel&, Range)>& body);

  // Returns once the block's bytes are on the card.
  void send_block(Channel& channel, const PointSource& source, Range points, size_t point_bytes,
                  void* to);

  const Card& card_;
  const RightOfWay* yields_to_;
  Link link_;
  ThreadPool pool_;
  std::mutex mutex_;
  std::vector<std::unique_ptr<Channel>> idle_;
};

}  // namespace cuzk::gpu
