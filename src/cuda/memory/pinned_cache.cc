#include "cuda/memory/pinned_cache.h"

#include <algorithm>

#include "base/error.h"

namespace cuzk::gpu {

std::shared_ptr<void> pin(size_t bytes) {
  try {
    return allocate_pinned(bytes);
  } catch (const std::exception& error) {
    fail(ErrorCode::kOutOfMemory, error.what());
  }
}

PinnedCache::Shelf::Shelf(PinnedCache& cache, size_t bytes, Claim claim)
    : cache_(cache),
      bytes_(bytes),
      claim_(claim),
      blocks_(divide_up(bytes, kBlockBytes)),
      slabs_(divide_up(bytes, kSlabBytes)),
      providing_(slabs_.size()) {
  const std::lock_guard lock(cache_.mutex_);
  std::vector<Shelf*>& all = cache_.shelves_;
  all.insert(claim == Claim::kSpare ? all.begin() : all.end(), this);
}

PinnedCache::Shelf::~Shelf() {
  const std::lock_guard lock(cache_.mutex_);
  std::erase(cache_.shelves_, this);
  cache_.used_ -= kSlabBytes * (slabs_.size() - std::ranges::count(slabs_, nullptr));
}

std::shared_ptr<const uint8_t> PinnedCache::Shelf::block(size_t number, const Read& read) {
  if (read) provide(number / kSlabBlocks, /*is_scratch=*/false);
  std::unique_lock lock(cache_.mutex_);
  since_used_ = {};
  if (!read && blocks_[number] != State::kFull) return nullptr;
  const std::shared_ptr<void>& slab = slabs_[number / kSlabBlocks];
  if (!slab || blocks_[number] == State::kFilling) return nullptr;
  const std::shared_ptr<uint8_t> memory(
      slab, static_cast<uint8_t*>(slab.get()) + number % kSlabBlocks * kBlockBytes);
  if (blocks_[number] == State::kFull) return memory;

  blocks_[number] = State::kFilling;
  lock.unlock();
  const size_t offset = number * kBlockBytes;
  try {
    read(offset, {memory.get(), std::min(kBlockBytes, bytes_ - offset)});
  } catch (...) {
    lock.lock();
    blocks_[number] = State::kEmpty;
    throw;
  }
  lock.lock();
  blocks_[number] = State::kFull;
  return memory;
}

void PinnedCache::Shelf::pin_ahead_of(size_t number) {
  const size_t ahead = number / kSlabBlocks + kSlabsAhead;
  if (number % kSlabBlocks == 0 && ahead < slabs_.size()) provide(ahead, /*is_scratch=*/false);
}

bool PinnedCache::Shelf::holds_from(size_t offset) const {
  return std::ranges::all_of(std::span(blocks_).subspan(offset / kBlockBytes),
                             [](State state) { return state == State::kFull; });
}

std::shared_ptr<void> PinnedCache::Shelf::scratch(size_t number) {
  return provide(number, /*is_scratch=*/true);
}

std::shared_ptr<void> PinnedCache::Shelf::provide(size_t slab_number, bool is_scratch) {
  const std::lock_guard only_provider(providing_.at(slab_number));
  std::unique_lock lock(cache_.mutex_);
  since_used_ = {};
  std::shared_ptr<void>& slab = slabs_[slab_number];
  if (!slab) slab = cache_.pin_slab_within_limit(lock);
  if (!slab) {
    slab =
        cache_.take_slab_from_others(*this, is_scratch ? Milliseconds::zero() : cache_.min_idle_);
  }
  if (!slab && is_scratch) slab = cache_.pin_slab(lock);
  return slab;
}

// A sum reads a few slabs ahead, which hides the time to read one from the file but not several in
// a row. So the slabs that go first are far apart.
std::shared_ptr<void> PinnedCache::Shelf::give_up_a_slab() {
  constexpr size_t kApart = 8;
  for (size_t first = 0; first < kApart; ++first) {
    for (size_t i = first; i < slabs_.size(); i += kApart) {
      if (slabs_[i].use_count() != 1) continue;
      const size_t end = std::min(blocks_.size(), (i + 1) * kSlabBlocks);
      std::fill(blocks_.data() + i * kSlabBlocks, blocks_.data() + end, State::kEmpty);
      return std::move(slabs_[i]);
    }
  }
  return nullptr;
}

std::shared_ptr<PinnedCache::Shelf> PinnedCache::shelf_of(ShelfName name, size_t bytes,
                                                          Claim claim) {
  const std::lock_guard lock(names_mutex_);
  std::erase_if(by_name_, [](const auto& entry) { return entry.second.expired(); });
  std::shared_ptr<Shelf> shelf = by_name_[name].lock();
  if (!shelf) by_name_[name] = shelf = std::make_shared<Shelf>(*this, bytes, claim);
  return shelf;
}

std::shared_ptr<void> PinnedCache::pin_slab(std::unique_lock<std::mutex>& lock) {
  used_ += kSlabBytes;  // It counts at once, so threads that pin together keep to the limit.
  lock.unlock();
  try {
    std::shared_ptr<void> slab = pin(kSlabBytes);
    lock.lock();
    return slab;
  } catch (...) {
    lock.lock();
    used_ -= kSlabBytes;
    throw;
  }
}

std::shared_ptr<void> PinnedCache::pin_slab_within_limit(std::unique_lock<std::mutex>& lock) {
  if (used_ + kSlabBytes > limit_) return nullptr;
  if (since_failure_ && since_failure_->elapsed() < pause_) return nullptr;
  try {
    return pin_slab(lock);
  } catch (const Error&) {
    since_failure_.emplace();
    return nullptr;
  }
}

std::shared_ptr<void> PinnedCache::take_slab_from_others(const Shelf& for_shelf,
                                                         Milliseconds min_idle) {
  // Spare shelves come first.
  for (Shelf* other : shelves_) {
    const bool must_yield = other->claim_ == for_shelf.claim_
                                ? other->since_used_.elapsed() >= min_idle
                                : other->claim_ == Claim::kSpare;
    if (other == &for_shelf || !must_yield) continue;
    if (std::shared_ptr<void> slab = other->give_up_a_slab()) return slab;
  }
  return nullptr;
}

}  // namespace cuzk::gpu
