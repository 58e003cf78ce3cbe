// The parts of a key that take card memory, as far as their owner needs to know them.
#pragma once

#include "cuda/memory/memory_plan.h"
#include "cuda/memory/transfer.h"
#include "groth16/backend.h"

namespace cuzk::gpu {

// One of a key's vectors, whatever its group. Its first points are hot: on the card.
class HotPoints {
 public:
  HotPoints(const HotPoints&) = delete;
  HotPoints& operator=(const HotPoints&) = delete;
  virtual ~HotPoints() = default;

  KeyVector name() const { return source_.vector; }
  Arithmetic arithmetic() const { return source_.arithmetic; }
  size_t size() const { return source_.file.count(source_.vector); }
  size_t cold_count() const { return size() - hot_count(); }
  size_t whole_bytes() const { return size() * point_bytes_; }
  // Any thread may call these two.
  size_t hot_bytes() const { return hot_bytes_; }
  Tier tier() const {
    if (hot_bytes_ == whole_bytes()) return Tier::kHot;
    return shelf_ && shelf_->holds_from(hot_bytes_) ? Tier::kWarm : Tier::kCold;
  }

  // Forgets the hot points, and makes room for others, which `fill` must read before a sum.
  void resize(size_t bytes) {
    hot_ = {};
    hot_bytes_ = 0;
    is_filled_ = false;
    if (bytes > 0) hot_ = Array<uint8_t>(bytes);
    hot_bytes_ = bytes;
  }
  void fill(Transfer& transfer, const std::stop_token& stop) {
    if (!is_filled_) load(transfer, {0, hot_count()}, hot_.data(), stop);
    is_filled_ = true;
  }
  void check_the_rest(Transfer& transfer, const std::stop_token& stop) const {
    load(transfer, {hot_count(), size()}, nullptr, stop);
  }

 protected:
  HotPoints(const KeyFile& file, KeyVector vector, size_t point_bytes, Arithmetic arithmetic,
            std::shared_ptr<PinnedCache::Shelf> shelf)
      : shelf_(std::move(shelf)),
        source_{file, vector, shelf_.get(), arithmetic},
        point_bytes_(point_bytes) {}

  const PointSource& source() const { return source_; }
  const void* hot_points() const { return hot_.data(); }
  size_t hot_count() const { return hot_.size() / point_bytes_; }

 private:
  virtual void load(Transfer& transfer, Range points, void* to,
                    const std::stop_token& stop) const = 0;

  std::shared_ptr<PinnedCache::Shelf> shelf_;
  PointSource source_;
  size_t point_bytes_;
  Array<uint8_t> hot_;
  std::atomic<size_t> hot_bytes_ = 0;
  bool is_filled_ = false;
};

// A key's tables and vectors. It starts with no hot points.
struct KeyOnCard {
  virtual ~KeyOnCard() = default;
  virtual std::array<HotPoints*, kProofVectors.size()> vectors() = 0;
};

}  // namespace cuzk::gpu
