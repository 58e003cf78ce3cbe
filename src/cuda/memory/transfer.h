// Moves data to the card through a few small pinned buffers, from several threads at once.
#pragma once

#include <mutex>
#include <stop_token>

#include "base/thread_pool.h"
#include "cuda/memory/decode.h"
#include "cuda/memory/link.h"
#include "cuda/memory/memory.h"
#include "cuda/memory/pinned_cache.h"
#include "groth16/keys/key_file.h"

namespace cuzk::gpu {

// One of a key's vectors, as it comes from the host.
struct PointSource {
  const KeyFile& file;
  KeyVector vector;
  PinnedCache::Shelf* shelf = nullptr;              // Keeps what is read, decoded, if it has room.
  Arithmetic arithmetic = Arithmetic::kMontgomery;  // The one that the points are stored for.

  Decoder decoder(const Stream& stream, uint32_t* word) const {
    return {stream, word, file.may_hold_identity(vector), arithmetic};
  }
  // Waits for the decoder's stream, and fails with kKey if it has met a damaged point.
  void check(const Decoder& used) const {
    if (const std::optional<size_t> bad = used.first_bad()) file.fail_on_point(vector, *bad);
  }
};

// Each call returns once the data is on the card, and is not ordered with any other stream.
class Transfer {
 public:
  // A transfer that fills shelves, or checks points without keeping them, decodes them in card
  // memory of its own. It takes that at once, since other programs may fill the card later.
  enum class Room : uint8_t { kNone, kForDecoding };

  // One thread copies 3 GB a second or more, so this many keep PCIe and a fast disk busy.
  static constexpr size_t kThreads = 8;
  // Loading a key also checks its digests and pins memory for it, which takes more threads. More
  // than this would load a key sooner, but would delay a WinningPoSt that runs meanwhile.
  static constexpr size_t kLoaderThreads = 12;

  // Its streams have priority over the main lane's, whose next kernels are waiting for its data.
  Transfer(const Card& card, const RightOfWay* yields_to, LinkLimit& limit, Room room,
           size_t threads = kThreads);

  Link& link() { return link_; }

  void upload_bytes(void* to, const void* from, size_t bytes);
  template <class T>
  void upload(T* to, std::span<const T> from) {
    upload_bytes(to, from.data(), from.size_bytes());
  }

  // Reads a key's points from its file, and decodes and checks them on the card. `Stored` is a
  // StoredPoint. If `to` is null, they are put on the source's shelf if that has room, and are
  // otherwise only checked.
  template <class Stored>
  void load(const PointSource& source, Range points, Stored* to, const std::stop_token& stop);
  // The same, except that points which are not on a shelf stay encoded. It returns their ranges. It
  // thus launches a kernel only to fill a shelf, and keeps its speed beside a running sum.
  template <class Stored>
  std::vector<Range> fetch(const PointSource& source, Range points, Stored* to,
                           const std::stop_token& stop);

 private:
  // What one copying thread works with.
  struct Channel {
    Channel(const Card& card, const RightOfWay* yields_to, Room room);

    Stream stream;
    std::shared_ptr<void> pinned;
    Array<uint8_t> on_card;     // For a block that is decoded but not kept there.
    Array<uint32_t> first_bad;  // A word for the decoder of a load, and one for that of a shelf.
  };

  // Calls body(channel, i) for each i below `count`, on several threads.
  void on_channels(size_t count, const std::function<void(Channel&, size_t)>& body);
  // Calls body(channel, piece) for pieces that end at multiples of `step`.
  void for_pieces(Range range, size_t step, const std::function<void(Channel&, Range)>& body);

  // In these three, the points lie within one block. The first gives their decoded bytes, or null
  // if there is no room for them on a shelf. The last does not wait for the decoder.
  template <class Stored>
  std::shared_ptr<const Stored> from_shelf(Channel& channel, const PointSource& source,
                                           Range points);
  template <class Stored>
  void send_encoded(Channel& channel, const PointSource& source, Range points, Stored* to);
  template <class Stored>
  void send_decoded(Channel& channel, const Decoder& decoder, const PointSource& source,
                    Range points, Stored* to);

  const Card& card_;
  const RightOfWay* yields_to_;
  const Room room_;
  Link link_;
  ThreadPool pool_;
  std::mutex mutex_;
  std::vector<std::unique_ptr<Channel>> idle_;
};

}  // namespace cuzk::gpu
