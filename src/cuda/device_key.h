// A proving key on the card. Whatever did not fit is read from the file again for each sum.
#pragma once

#include <future>

#include "cuda/device_circuit.h"
#include "cuda/msm.h"
#include "cuda/outline.h"
#include "cuda/transfer.h"

namespace cuzk::gpu {

// One of a key's vectors: its first points are hot (on the card), and the rest cold.
template <class F>
class PointVector {
 public:
  // Makes as many points hot as `room` bytes hold, takes that off `room`, and checks all points.
  PointVector(Transfer& transfer, const KeyFile& file, KeyVector vector, size_t& room,
              const std::stop_token& stop)
      : file_(file), vector_(vector), hot_(std::min(file.count(vector), room / sizeof(Affine<F>))) {
    room -= hot_.bytes();
    transfer.load<F>(file, vector, {0, hot_.size()}, hot_.data(), stop);
    transfer.load<F>(file, vector, {hot_.size(), size()}, nullptr, stop);
  }

  size_t size() const { return file_.count(vector_); }

  // Room for two cold slices: one is summed while the next is read.
  struct Staging {
    size_t length = SIZE_MAX;
    std::array<Affine<F>*, 2> buffers{};
  };

  Staging stage(Workspace& workspace) const {
    if (hot_.size() == size()) return {};
    const size_t length =
        std::min(size() - hot_.size(), workspace.left() / 5 / sizeof(Affine<F>) + 1);
    return {length, {workspace.take<Affine<F>>(length), workspace.take<Affine<F>>(length)}};
  }

  // Calls body(slice) for slices that cover `points`; body works on `stream`.
  template <class Body>
  void for_each_slice(Transfer& transfer, const Stream& stream, const Staging& staging,
                      Range points, const std::stop_token& stop, const Body& body) const {
    const size_t border = std::clamp(hot_.size(), points.begin, points.end);
    const std::vector<Range> cold =
        split({border, points.end}, std::min(staging.length, points.end - border));
    std::future<void> reading;
    const auto start_reading = [&](size_t i) {
      if (i >= cold.size()) return;
      stream.wait();  // For whatever last used the buffer.
      reading = std::async(std::launch::async, [&, i] {
        transfer.load<F>(file_, vector_, cold[i], staging.buffers[i % 2], stop);
      });
    };
    start_reading(0);
    if (border > points.begin) {
      body(PointSlice<F>{hot_.data() + points.begin, {points.begin, border}});
    }
    for (size_t i = 0; i < cold.size(); ++i) {
      reading.get();
      start_reading(i + 1);
      body(PointSlice<F>{staging.buffers[i % 2], cold[i]});
    }
  }

 private:
  const KeyFile& file_;
  KeyVector vector_;
  Array<Affine<F>> hot_;
};

struct DeviceKey {
  // H gets its room first, since each partition reads it and the others are read once a job.
  DeviceKey(const Card& card, Transfer& transfer, std::shared_ptr<const KeyFile> key_file,
            size_t room, const std::stop_token& stop)
      : file(std::move(key_file)),
        circuit(Stream(card), file->circuit()),
        filler(Stream(card), file->circuit()),
        h(transfer, *file, KeyVector::kH, room, stop),
        l(transfer, *file, KeyVector::kL, room, stop),
        a(transfer, *file, KeyVector::kA, room, stop),
        b(transfer, *file, KeyVector::kB2, room, stop) {}

  std::shared_ptr<const KeyFile> file;
  DeviceCircuit circuit;
  OutlineFiller filler;
  PointVector<Fp> h;
  PointVector<Fp> l;
  PointVector<Fp> a;
  PointVector<Fp2> b;
};

}  // namespace cuzk::gpu
