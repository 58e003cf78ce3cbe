// One of a key's vectors on the card. The points that are not there come from the host again for
// each sum.
#pragma once

#include <future>

#include "cuda/memory/slicing.h"
#include "cuda/memory/transfer.h"
#include "cuda/msm/msm.h"
#include "groth16/backend.h"

namespace cuzk::gpu {

// One of a key's vectors, whatever its group. Its first points are hot: on the card.
class HotPoints {
 public:
  HotPoints(const HotPoints&) = delete;
  HotPoints& operator=(const HotPoints&) = delete;
  virtual ~HotPoints() = default;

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
  HotPoints(const KeyFile& file, KeyVector vector, size_t point_bytes,
            std::shared_ptr<PinnedCache::Shelf> shelf)
      : shelf_(std::move(shelf)), source_{file, vector, shelf_.get()}, point_bytes_(point_bytes) {}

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

template <class F>
class PointVector : public HotPoints {
 public:
  PointVector(const KeyFile& file, KeyVector vector,
              std::shared_ptr<PinnedCache::Shelf> shelf = nullptr)
      : HotPoints(file, vector, sizeof(StoredPoint<F>), std::move(shelf)) {}

  // Room for the cold points of two slices: one is summed while the next is read.
  struct Staging {
    Staging(Workspace& workspace, Slicing its_slicing) : slicing(its_slicing) {
      if (slicing.cold_length == 0) return;
      for (auto& buffer : buffers) buffer = workspace.take<StoredPoint<F>>(slicing.cold_length);
      first_bad = workspace.take<uint32_t>(1);
    }

    Slicing slicing;
    std::array<StoredPoint<F>*, 2> buffers{};
    uint32_t* first_bad = nullptr;
  };

  // The longest slices of `points` that have at most `cold_length` cold ones.
  Slicing slicing_for(Range points, size_t cold_length) const {
    const auto [hot, cold] = by_place(points);
    if (cold.size() == 0) return {};
    const size_t slices = divide_up(cold.size(), cold_length);
    const size_t each = divide_up(cold.size(), slices);
    return {each + hot.size() / (slices + 1), each};
  }

  // Calls body(slice) for slices that cover `points`. The body works on `stream`, and need not wait
  // for it.
  template <class Body>
  void for_each_slice(Transfer& transfer, const Stream& stream, const Staging& staging,
                      Range points, const std::stop_token& stop, const Body& body) const {
    const auto hot_part = [&](Range range) {
      return PointSlice<F>{
          static_cast<const StoredPoint<F>*>(hot_points()) + std::min(range.begin, hot_count()),
          range};
    };
    const std::vector<RangePair> slices = staging.slicing.cut(by_place(points));
    if (by_place(points)[1].size() == 0) {
      for (const RangePair& slice : slices) body(SlicePair<F>{hot_part(slice[0])});
      return;
    }
    // The reading thread waits for the work that last used its buffer, so the stream never drains.
    const auto start_reading = [&](size_t i) {
      return std::async(std::launch::async, [&, i, is_free = Event(stream)] {
        stream.card().select();
        is_free.wait();
        return transfer.fetch(source(), slices[i][1], staging.buffers[i % 2], stop);
      });
    };
    const Decoder decoder = source().decoder(stream, staging.first_bad);
    std::future<std::vector<Range>> reading = start_reading(0);
    for (size_t i = 0; i < slices.size(); ++i) {
      const std::vector<Range> encoded = reading.get();
      if (i + 1 < slices.size()) reading = start_reading(i + 1);
      const auto [hot, cold] = slices[i];
      StoredPoint<F>* buffer = staging.buffers[i % 2];
      for (const Range range : encoded) decoder.decode(buffer + (range.begin - cold.begin), range);
      body(SlicePair<F>{hot_part(hot), PointSlice<F>{buffer, cold}});
    }
    source().check(decoder);
  }

 private:
  RangePair by_place(Range points) const {
    const size_t border = std::clamp(hot_count(), points.begin, points.end);
    return {Range{points.begin, border}, {border, points.end}};
  }

  void load(Transfer& transfer, Range points, void* to,
            const std::stop_token& stop) const override {
    transfer.load(source(), points, static_cast<StoredPoint<F>*>(to), stop);
  }
};

}  // namespace cuzk::gpu
