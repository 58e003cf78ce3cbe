#include "cuda/memory/packed_vector.h"
#include "cuda/runtime/launch.h"

namespace cuzk::gpu {
namespace {

constexpr size_t kMostSegments = 64;

struct FindKept {
  const Fr* values;
  uint32_t length;
  uint64_t* is_kept;
  uint32_t* counts;

  CUZK_HD void operator()(uint32_t word) const {
    uint64_t bits = 0;
    for (uint32_t bit = 0; bit < 64 && 64 * word + bit < length; ++bit) {
      bits |= uint64_t{!Fr{values[64 * word + bit]}.is_zero()} << bit;
    }
    is_kept[word] = bits;
    counts[word] = count_ones(bits);
  }
};

struct GatherStarts {
  const uint32_t* ranks;
  uint32_t step;
  uint32_t* starts;

  CUZK_HD void operator()(uint32_t segment) const { starts[segment] = ranks[segment * step]; }
};

// Calls action(value, its place among the kept ones or null) for the values of one segment.
template <class Action>
struct ForValues {
  RankedSetView is_kept;
  uint32_t first;
  Fr* values;
  Fr* kept;  // The segment's first.
  Action action;

  CUZK_HD void operator()(uint32_t i) const {
    const uint32_t at = first + i;
    action(values + at,
           is_kept.contains(at) ? kept + (is_kept.rank(at) - is_kept.rank(first)) : nullptr);
  }
};

struct Keep {
  CUZK_HD void operator()(const Fr* value, Fr* kept) const {
    if (kept != nullptr) *kept = *value;
  }
};

struct CombineWithKept {
  PackedVector::Combine how;

  CUZK_HD void operator()(Fr* value, const Fr* kept) const {
    using enum PackedVector::Combine;
    if (kept == nullptr && how == kAdd) return;
    const Fr other = kept != nullptr ? *kept : Fr{};
    const Fr own = *value;
    *value = how == kAdd ? own + other : how == kTimes ? own * other : other - own;
  }
};

}  // namespace

PackedVector::Tables::Tables(Workspace& workspace, size_t length)
    : words(divide_up(length, 64)),
      segment_words(divide_up(words, kMostSegments)),
      is_kept(workspace.take<uint64_t>(words)),
      ranks(workspace.take<uint32_t>(words + 1)),
      segment_starts(workspace.take<uint32_t>(kMostSegments + 1)),
      scratch{workspace.take<uint8_t>(scratch_bytes_for(words + 1)), scratch_bytes_for(words + 1)},
      staging(workspace.take<Fr>(64 * segment_words)) {}

size_t PackedVector::bytes_for(size_t length, size_t on_card) {
  return Workspace::measure([&](Workspace& workspace) {
    Tables(workspace, length);
    workspace.take<Fr>(on_card);
  });
}

PackedVector::PackedVector(const Stream& stream, Link& link, Workspace workspace, size_t length,
                           PinnedCache::Shelf& host)
    : stream_(stream),
      link_(link),
      host_(host),
      length_(length),
      tables_(workspace, length),
      on_card_count_(workspace.room_for<Fr>()),
      on_card_(workspace.take<Fr>(on_card_count_)),
      starts_(segments() + 1) {}

template <class Action>
void PackedVector::for_values(size_t segment, Fr* values, const Action& action) const {
  const size_t count = std::min(length_, 64 * tables_.segment_words);
  launch(stream_, count,
         ForValues<Action>{{tables_.is_kept, tables_.ranks},
                           static_cast<uint32_t>(segment * count),
                           values,
                           is_on_card(segment) ? on_card_ + starts_[segment] : tables_.staging,
                           action});
}

void PackedVector::pack(Fr* values) {
  launch(stream_, tables_.words,
         FindKept{values, static_cast<uint32_t>(length_), tables_.is_kept, tables_.ranks});
  exclusive_sum(stream_, tables_.scratch, tables_.ranks, tables_.words + 1);
  launch(stream_, starts_.size(),
         GatherStarts{tables_.ranks, static_cast<uint32_t>(tables_.segment_words),
                      tables_.segment_starts});
  stream_.download(starts_.data(), tables_.segment_starts, starts_.size());
  for (size_t segment = 0; segment < segments(); ++segment) {
    for_values(segment, values, Keep{});
    if (!is_on_card(segment)) move_staging(segment, /*to_host=*/true);
  }
}

void PackedVector::combine_into(Fr* values, Combine how) {
  for (size_t segment = 0; segment < segments(); ++segment) {
    if (!is_on_card(segment)) move_staging(segment, /*to_host=*/false);
    for_values(segment, values, CombineWithKept{how});
  }
}

void PackedVector::move_staging(size_t segment, bool to_host) {
  constexpr size_t kSlabValues = PinnedCache::kSlabBytes / sizeof(Fr);
  const size_t first_on_host = *(std::ranges::upper_bound(starts_, on_card_count_) - 1);
  const Range places = {starts_[segment] - first_on_host, starts_[segment + 1] - first_on_host};
  stream_.wait();
  const auto hold = link_.hold_way();
  for (size_t place = places.begin; place < places.end;) {
    if (place / kSlabValues == slabs_.size()) slabs_.push_back(host_.scratch(slabs_.size()));
    Fr* on_host = static_cast<Fr*>(slabs_[place / kSlabValues].get()) + place % kSlabValues;
    Fr* staged = tables_.staging + (place - places.begin);
    const size_t count = std::min(places.end - place, kSlabValues - place % kSlabValues);
    link_.copy(stream_, to_host ? on_host : staged, to_host ? staged : on_host, count * sizeof(Fr));
    place += count;
  }
}

}  // namespace cuzk::gpu
