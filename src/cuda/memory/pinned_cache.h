// Pinned host memory for points that do not fit a card. A card fetches them from there by itself,
// where the file would take cores and perhaps the disk. It also lends room to a vector that waits
// while a small card makes the next (packed_vector.h).
#pragma once

#include <atomic>
#include <functional>
#include <map>
#include <mutex>
#include <optional>

#include "cuda/runtime/profile.h"
#include "groth16/keys/prepared_file.h"

namespace cuzk::gpu {

// Pins host memory. A failure is a kOutOfMemory whatever the driver calls it, since it says nothing
// about the card. A card that has failed shows that in its next call.
std::shared_ptr<void> pin(size_t bytes);

// All cards share one cache. Any number of threads may use it.
class PinnedCache {
 public:
  // This is the size of a prepared key's blocks, so each block's digest is checked as it is read.
  static constexpr size_t kBlockBytes = PreparedLayout::kBlockPoints * KeyLayout::kG1Bytes;
  // Freeing pinned memory waits for the card, so it is allocated in large slabs of blocks.
  static constexpr size_t kSlabBlocks = 16;
  static constexpr size_t kSlabBytes = kSlabBlocks * kBlockBytes;
  // Pinning a slab takes longer than filling it, so a load pins up to this many slabs at once.
  static constexpr size_t kSlabsAhead = 4;

  // A spare shelf gives its slabs to a needed one at once, and never takes any from one.
  enum class Claim : uint8_t { kNeeded, kSpare };

  struct ShelfName {
    const void* file;  // Its KeyFile::identity.
    KeyVector vector;
    Arithmetic arithmetic = Arithmetic::kMontgomery;  // Cards of different models may differ in it.

    friend auto operator<=>(const ShelfName&, const ShelfName&) = default;
  };

  // The blocks of one vector, in the form that a card adds. It must not outlive the cache.
  class Shelf {
   public:
    // Fills a block with the bytes from that offset of the vector.
    using Read = std::function<void(size_t offset, std::span<uint8_t> block)>;

    Shelf(PinnedCache& cache, size_t bytes, Claim claim = Claim::kNeeded);
    Shelf(const Shelf&) = delete;
    Shelf& operator=(const Shelf&) = delete;
    ~Shelf();

    // Reads the block if it is not here yet. Returns null if there is no room for it, or no `read`.
    std::shared_ptr<const uint8_t> block(size_t number, const Read& read);
    // Threads that fill the shelf up to its end call this before each block. One of them then pins
    // a later slab, while the others go on reading.
    void pin_ahead_of(size_t number);
    // Whether it has every byte from that offset on. It takes no lock.
    bool holds_from(size_t offset) const;
    // A slab of a shelf that has no blocks, for data that lasts while the pointer is held. A task
    // cannot do without it, so it is taken from any other shelf, or else beyond the limit.
    std::shared_ptr<void> scratch(size_t number);

   private:
    friend class PinnedCache;
    enum class State : uint8_t { kEmpty, kFilling, kFull };

    // Returns the slab, after finding memory for it if it has none. It is null if there is no room,
    // unless `is_scratch`.
    std::shared_ptr<void> provide(size_t slab_number, bool is_scratch);
    // Needs the cache's lock. Returns null if it has no slab, or if all are being read.
    std::shared_ptr<void> give_up_a_slab();

    PinnedCache& cache_;
    size_t bytes_;
    Claim claim_;
    std::vector<std::atomic<State>> blocks_;
    std::vector<std::shared_ptr<void>> slabs_;
    std::vector<std::mutex> providing_;  // One for each slab, taken before the cache's lock.
    Stopwatch since_used_;
  };

  // When it is full, a shelf takes memory from those that have not been used for `min_idle`. After
  // the host has failed to pin a slab, no more are pinned for points until `pause` has passed.
  PinnedCache(size_t limit, Milliseconds min_idle, Milliseconds pause = std::chrono::seconds(10))
      : limit_(limit), min_idle_(min_idle), pause_(pause) {}

  // Every card that asks for the same name gets the same shelf, while any of them holds it.
  std::shared_ptr<Shelf> shelf_of(ShelfName name, size_t bytes, Claim claim = Claim::kNeeded);
  size_t used() const { return used_; }
  size_t limit() const { return limit_; }

 private:
  // These two release the lock while they pin, since that is slow and calls a card's driver. The
  // second returns null if the limit or the host has no room.
  std::shared_ptr<void> pin_slab(std::unique_lock<std::mutex>& lock);
  std::shared_ptr<void> pin_slab_within_limit(std::unique_lock<std::mutex>& lock);
  // Needs the lock. Returns null if every other shelf was used within `min_idle`.
  std::shared_ptr<void> take_slab_from_others(const Shelf& for_shelf, Milliseconds min_idle);

  const size_t limit_;
  const Milliseconds min_idle_;
  const Milliseconds pause_;
  std::atomic<size_t> used_ = 0;
  std::mutex names_mutex_;
  std::map<ShelfName, std::weak_ptr<Shelf>> by_name_;
  mutable std::mutex mutex_;  // Guards what follows, and every shelf.
  std::optional<Stopwatch> since_failure_;
  std::vector<Shelf*> shelves_;
};

}  // namespace cuzk::gpu
