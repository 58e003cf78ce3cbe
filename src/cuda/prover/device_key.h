// A proving key on the card. Whatever is not there comes from the host again for each sum.
#pragma once

#include <future>

#include "cuda/memory/transfer.h"
#include "cuda/msm/msm.h"
#include "cuda/prover/device_circuit.h"
#include "cuda/prover/outline.h"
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
    if (!is_filled_)
      load(transfer, {source_.file, source_.vector}, {0, hot_count()}, hot_.data(), stop);
    is_filled_ = true;
  }
  void check_the_rest(Transfer& transfer, const std::stop_token& stop) const {
    load(transfer, source_, {hot_count(), size()}, nullptr, stop);
  }

 protected:
  HotPoints(const KeyFile& file, KeyVector vector, size_t point_bytes,
            std::shared_ptr<PinnedCache::Shelf> shelf)
      : shelf_(std::move(shelf)), source_{file, vector, shelf_.get()}, point_bytes_(point_bytes) {}

  const PointSource& source() const { return source_; }
  const void* hot() const { return hot_.data(); }
  size_t hot_count() const { return hot_.size() / point_bytes_; }

 private:
  virtual void load(Transfer& transfer, const PointSource& from, Range points, void* to,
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

  // Room for two cold slices: one is summed while the next is read.
  struct Staging {
    size_t length = SIZE_MAX;
    std::array<StoredPoint<F>*, 2> buffers{};
    uint32_t* first_bad = nullptr;
  };

  // The slices will have at most `length` points, unless all points are hot.
  Staging stage(Workspace& workspace, size_t length) const {
    if (cold_count() == 0) return {};
    return take_staging(workspace, length, std::min(length, cold_count()));
  }
  static Staging take_staging(Workspace& workspace, size_t length, size_t cold_length) {
    return {
        length,
        {workspace.take<StoredPoint<F>>(cold_length), workspace.take<StoredPoint<F>>(cold_length)},
        workspace.take<uint32_t>(1)};
  }

  // Calls body(slice) for slices that cover `points`, in no order; body works on `stream`. The hot
  // slices are spread among the cold, so that reading never has to pause.
  template <class Body>
  void for_each_slice(Transfer& transfer, const Stream& stream, const Staging& staging,
                      Range points, const std::stop_token& stop, const Body& body) const {
    const size_t border = std::clamp(hot_count(), points.begin, points.end);
    const std::vector<Range> hots = split_evenly({points.begin, border}, staging.length);
    const std::vector<Range> colds = split_evenly({border, points.end}, staging.length);
    size_t hots_done = 0;
    const auto add_hot_slices = [&](size_t until) {
      for (; hots_done < until; ++hots_done) {
        const Range range = hots[hots_done];
        body(PointSlice<F>{static_cast<const StoredPoint<F>*>(hot()) + range.begin, range});
      }
    };
    std::future<void> reading;
    const auto start_reading = [&](size_t i) {
      if (i >= colds.size()) return;
      stream.wait();  // For whatever last used the buffer.
      reading = std::async(std::launch::async, [&, i] {
        transfer.load_encoded(source(), colds[i], staging.buffers[i % 2], stop);
      });
    };
    start_reading(0);
    for (size_t i = 0; i < colds.size(); ++i) {
      add_hot_slices(divide_up(hots.size() * (i + 1), colds.size()));
      reading.get();
      start_reading(i + 1);
      Transfer::decode(stream, source(), colds[i], staging.buffers[i % 2], staging.first_bad);
      body(PointSlice<F>{staging.buffers[i % 2], colds[i]});
    }
    add_hot_slices(hots.size());
  }

 private:
  static std::vector<Range> split_evenly(Range range, size_t longest) {
    if (range.size() == 0) return {};
    return split(range, divide_up(range.size(), (range.size() - 1) / longest + 1));
  }

  void load(Transfer& transfer, const PointSource& from, Range points, void* to,
            const std::stop_token& stop) const override {
    transfer.load(from, points, static_cast<StoredPoint<F>*>(to), stop);
  }
};

// It starts with no hot points.
struct DeviceKey {
  DeviceKey(const Card& card, std::shared_ptr<const KeyFile> key_file, PinnedCache& pinned,
            std::shared_ptr<PinnedCache::Shelf> shelf_for_h)
      : file(std::move(key_file)),
        circuit(Stream(card), file->circuit()),
        filler(Stream(card), file->circuit()),
        h(*file, KeyVector::kH, std::move(shelf_for_h)),
        l(*file, KeyVector::kL),
        a(*file, KeyVector::kA),
        b(*file, KeyVector::kB2),
        waiting_room(
            std::make_unique<PinnedCache::Shelf>(pinned, file->circuit().domain() * sizeof(Fr))) {}

  std::shared_ptr<const KeyFile> file;
  DeviceCircuit circuit;
  OutlineFiller filler;
  PointVector<Fp> h;
  PointVector<Fp> l;
  PointVector<Fp> a;
  PointVector<Fp2> b;
  // The host memory for the values that a PackedVector cannot keep on the card.
  std::unique_ptr<PinnedCache::Shelf> waiting_room;
  const std::array<HotPoints*, 4> vectors = {&h, &l, &a, &b};
};

}  // namespace cuzk::gpu
