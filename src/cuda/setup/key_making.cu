#include "cuda/memory/memory.h"
#include "cuda/runtime/launch.h"
#include "cuda/setup/key_making.h"
#include "math/curve.h"
#include "math/fixed_base.h"
#include "math/point_kernels.h"

namespace cuzk::gpu {
namespace {

constexpr size_t kScalarsAtATime = size_t{1} << 21;

// These kernels need many registers.
template <class Kernel>
struct Heavy : Kernel {
  static constexpr uint32_t kBlocks = std::is_same_v<Kernel, FixedBase<Fp2>> ? 2 : 3;
};

template <class F>
struct Multiplier {
  Multiplier(const Card& card, size_t count)
      : stream(card),
        window(fixed_base_window(count)),
        scalars(std::clamp<size_t>(count, 1, kScalarsAtATime)),
        points(scalars.size()) {
    ThreadPool pool;
    table = Array<Affine<F>>(stream, fixed_base_table(generator<F>(), window, pool));
  }

  Stream stream;
  uint32_t window;
  Array<Fr> scalars;
  Array<Affine<F>> points;
  Array<Affine<F>> table;
};

class CudaPointWorker : public PointWorker {
 public:
  explicit CudaPointWorker(Card card) : card_(std::move(card)), stream_(card_) {}

  void scale(std::span<G1Affine> points, std::span<const Fr> scalars) override {
    G1Affine* on_card = upload<G1Affine>(0, points);
    launch(stream_, points.size(), Heavy<ScalePoints>{{on_card, upload(1, scalars)}});
    download(points, on_card);
  }

  void transform(std::span<G1Affine> points, std::span<const Fr> twiddles) override {
    G1Affine* on_card = upload<G1Affine>(0, points);
    for (const auto& stage : PointButterflies::stages({on_card, points.size()},
                                                      {upload(1, twiddles), twiddles.size()})) {
      launch(stream_, stage.butterflies(), Heavy<PointButterflies>{stage});
    }
    download(points, on_card);
  }

  void sparse_sums(const SparseSums& sums, std::span<G1Affine> out) override {
    G1Affine* results = room<G1Affine>(4, out.size());
    launch(stream_, out.size(),
           Heavy<AddSparseTerms>{{upload(0, sums.points), upload(1, sums.coefficients),
                                  upload(2, sums.terms), upload(3, sums.ranges), results}});
    download(out, results);
  }

 private:
  template <class T>
  T* room(size_t number, size_t count) {
    card_.select();
    Array<uint8_t>& buffer = buffers_.at(number);
    if (buffer.size() < count * sizeof(T)) {
      buffer = {};
      buffer = Array<uint8_t>(count * sizeof(T) / 8 * 9 + 8);
    }
    return reinterpret_cast<T*>(buffer.data());
  }

  template <class T>
  T* upload(size_t number, std::span<const T> values) {
    T* on_card = room<T>(number, values.size());
    stream_.copy(on_card, values.data(), values.size());
    return on_card;
  }

  void download(std::span<G1Affine> to, const G1Affine* from) {
    // A copy that had to wait for the stream could hold up other threads' copies.
    stream_.wait();
    stream_.copy(to.data(), from, to.size());
    stream_.wait();
  }

  Card card_;
  Stream stream_;
  std::array<Array<uint8_t>, 5> buffers_;
};

}  // namespace

std::unique_ptr<PointWorker> make_point_worker(const Card& card) {
  return std::make_unique<CudaPointWorker>(card);
}

template <class F>
GeneratorMultiplier<F> make_multiplier(const Card& card, size_t count) {
  const auto m = std::make_shared<Multiplier<F>>(card, count);
  return [card, m](std::span<const Fr> scalars, std::span<Affine<F>> encoded) {
    card.select();
    for (const Range piece : split({0, scalars.size()}, m->scalars.size())) {
      m->stream.copy(m->scalars.data(), &scalars[piece.begin], piece.size());
      launch(m->stream, divide_up(piece.size(), kFixedBaseBatch),
             Heavy<FixedBase<F>>{
                 {m->table.data(), m->window, m->scalars.data(), m->points.data(), piece.size()}});
      m->stream.copy(&encoded[piece.begin], m->points.data(), piece.size());
    }
    m->stream.wait();
  };
}

template GeneratorMultiplier<Fp> make_multiplier(const Card&, size_t);
template GeneratorMultiplier<Fp2> make_multiplier(const Card&, size_t);

}  // namespace cuzk::gpu
