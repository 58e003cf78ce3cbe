// Keeps a vector of a quotient while the next one is made, on a card that has no room for both.
//
// Zeros are left out. What the card still cannot hold waits in pinned host memory.
#pragma once

#include <vector>

#include "base/bitmap.h"
#include "cuda/memory/link.h"
#include "cuda/memory/memory.h"
#include "cuda/memory/pinned_cache.h"
#include "math/field.h"

namespace cuzk::gpu {

class PackedVector {
 public:
  enum class Combine : uint8_t { kAdd, kTimes, kSubtractFrom };

  // The workspace in which it keeps `on_card` values of a vector of `length` on the card.
  static size_t bytes_for(size_t length, size_t on_card);

  // Takes all of the workspace. The length is a power of two, and `host` has room for that many.
  PackedVector(const Stream& stream, Link& link, Workspace workspace, size_t length,
               PinnedCache::Shelf& host);

  void pack(Fr* values);  // It leaves them as they are.
  // Each value becomes value + kept, value * kept or kept - value.
  void combine_into(Fr* values, Combine how);

 private:
  // The vector is packed in segments, each of which is wholly on the card or wholly on the host.
  struct Tables {
    Tables(Workspace& workspace, size_t length);

    size_t words;
    size_t segment_words;
    uint64_t* is_kept;
    uint32_t* ranks;
    uint32_t* segment_starts;
    Scratch scratch;
    Fr* staging;  // For one segment on its way to or from the host.
  };

  size_t segments() const { return tables_.words / tables_.segment_words; }
  bool is_on_card(size_t segment) const { return starts_[segment + 1] <= on_card_count_; }
  template <class Action>
  void for_values(size_t segment, Fr* values, const Action& action) const;
  void move_staging(size_t segment, bool to_host);

  const Stream& stream_;
  Link& link_;
  PinnedCache::Shelf& host_;
  size_t length_;
  Tables tables_;
  size_t on_card_count_;
  Fr* on_card_;
  std::vector<uint32_t> starts_;              // Of each segment among the kept values, and the end.
  std::vector<std::shared_ptr<void>> slabs_;  // Held, so that no other shelf takes them meanwhile.
};

}  // namespace cuzk::gpu
