// One of a key's vectors, for the CPU. Its points are either all held, or read from the file
// whenever they are needed.
#pragma once

#include <future>

#include "base/buffer.h"
#include "base/error.h"
#include "base/thread_pool.h"
#include "groth16/keys/key_file.h"
#include "math/point_encoding.h"

namespace cuzk {

template <class F>
class CpuVector {
 public:
  using Points = std::span<const Affine<F>>;

  CpuVector(const KeyFile& file, KeyVector vector) : file_(file), vector_(vector) {}

  size_t size() const { return file_.count(vector_); }

  void hold(ThreadPool& pool, const std::stop_token& stop) {
    Buffer<Affine<F>> points(size());
    pool.for_ranges(size(), kPointsInARead, [&](Range range) {
      throw_if_stopped(stop);
      file_.read_points(vector_, range.begin, std::span(&points[range.begin], range.size()));
    });
    held_ = std::move(points);
  }

  // Calls body(i, points) with the points of each slices[i] in turn. Unless they are held, a thread
  // outside the pool reads the next slice meanwhile, so that no core waits for the disk.
  void for_each_slice(std::span<const Range> slices, ThreadPool& pool, const std::stop_token& stop,
                      const std::function<void(size_t, Points)>& body) const {
    if (held_.size() == 0 && !slices.empty()) return stream(slices, pool, stop, body);
    for (size_t i = 0; i < slices.size(); ++i) {
      body(i, {held_.data() + slices[i].begin, slices[i].size()});
    }
  }

 private:
  static constexpr size_t kPointsInARead = size_t{1} << 16;

  void stream(std::span<const Range> slices, ThreadPool& pool, const std::stop_token& stop,
              const std::function<void(size_t, Points)>& body) const {
    const size_t longest = std::ranges::max(slices, {}, &Range::size).size();
    Buffer<Affine<F>> both(2 * longest);
    const auto read = [&](size_t i) {
      const std::span points(both.data() + i % 2 * longest, slices[i].size());
      for (const Range part : split({0, points.size()}, kPointsInARead)) {
        throw_if_stopped(stop);
        file_.read(vector_, slices[i].begin + part.begin,
                   bytes_of(points.subspan(part.begin, part.size())));
      }
      return points;
    };
    auto next = std::async(std::launch::async, read, 0);
    for (size_t i = 0; i < slices.size(); ++i) {
      const std::span<Affine<F>> points = next.get();
      if (i + 1 < slices.size()) next = std::async(std::launch::async, read, i + 1);
      pool.for_each_index(points.size(), [&](size_t k) {
        if (decode_in_place(points[k], file_.may_hold_identity(vector_))) return;
        file_.fail_on_point(vector_, slices[i].begin + k);
      });
      body(i, points);
    }
  }

  const KeyFile& file_;
  KeyVector vector_;
  Buffer<Affine<F>> held_;
};

}  // namespace cuzk
