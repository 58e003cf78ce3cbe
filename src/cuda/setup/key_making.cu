#include <mutex>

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

  void scale_and_add(std::span<G1Affine> points, std::span<const Fr> scalars,
                     std::span<const G1Affine> addends) override {
    const ScalePoints kernel{upload<G1Affine>(0, points), upload(1, scalars), upload(2, addends)};
    compute(points, kernel.points, [&] { run(points.size(), kernel); });
  }

  void transform(std::span<G1Affine> points, const BlockTransforms& transforms) override {
    const auto copy_of = [&](size_t number, std::span<const Fr> values) {
      return std::span(upload(number, values), values.size());
    };
    const std::span on_card(upload<G1Affine>(0, points), points.size());
    const BlockTransforms there{copy_of(1, transforms.before), copy_of(2, transforms.powers),
                                copy_of(3, transforms.after)};
    compute(points, on_card.data(), [&] {
      there.apply(on_card, [&](size_t count, const auto& kernel) { run(count, kernel); });
    });
  }

  void sparse_sums(const SparseSums& sums, std::span<G1Affine> out) override {
    const AddSparseTerms kernel{upload(0, sums.points), upload(1, sums.coefficients),
                                upload(2, sums.terms), upload(3, sums.ranges),
                                room<G1Affine>(4, out.size())};
    compute(out, kernel.out, [&] { run(out.size(), kernel); });
  }

 private:
  template <class Kernel>
  void run(size_t count, const Kernel& kernel) {
    launch(stream_, count, Heavy<Kernel>{kernel});
  }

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

  // Workers compute in turns. If they shared the card, they would end together, and it would then
  // be idle while all of them read and wrote their files.
  void compute(std::span<G1Affine> to, const G1Affine* results,
               const std::function<void()>& launch_all) {
    static std::mutex turn;
    std::unique_lock lock(turn);
    launch_all();
    stream_.wait();
    lock.unlock();
    stream_.copy(to.data(), results, to.size());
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
