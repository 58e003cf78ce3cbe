// One of a key's vectors on the card. The points that are not there come from the host again for
// each sum.
#pragma once

#include <future>

#include "cuda/memory/hot_points.h"
#include "cuda/memory/slicing.h"
#include "cuda/msm/msm.h"

namespace cuzk::gpu {

template <class F>
class PointVector : public HotPoints {
 public:
  PointVector(const KeyFile& file, KeyVector vector, Arithmetic arithmetic,
              std::shared_ptr<PinnedCache::Shelf> shelf = nullptr)
      : HotPoints(file, vector, sizeof(StoredPoint<F>), arithmetic, std::move(shelf)) {}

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
