#include "card_data.h"
#include "cuda/runtime/launch.h"
#include "support/random.h"

namespace cuzk::gpu {
namespace {

// Item i is made of entry i % kTable of one random table and entry i / kTable of another.
constexpr uint32_t kTable = 1U << 14;

struct MakeScalars {
  const Fr* tables;
  Fr* out;

  CUZK_HD void operator()(uint32_t i) const {
    out[i] = tables[i % kTable] * tables[kTable + i / kTable];
  }
};

template <class F>
struct MakePoints {
  static constexpr uint32_t kBlocks = 2;
  const Affine<F>* low;
  const Affine<F>* high;
  Affine<F>* out;

  CUZK_HD void operator()(uint32_t i) const {
    const Affine<F> a = low[i % kTable];
    const Affine<F> b = high[i / kTable];
    const F slope = (b.y - a.y) * (b.x - a.x).inverse();
    const F x = slope.squared() - a.x - b.x;
    out[i] = {x, slope * (a.x - x) - a.y};
  }
};

struct CountDifferences {
  const Fr* a;
  const Fr* b;
  uint32_t* count;

  CUZK_HD void operator()(uint32_t i) const {
    if (!(a[i] == b[i])) take_next(count);
  }
};

template <class F>
struct MultiplyMany {
  static constexpr uint32_t kBlocks = 2;
  F* data;
  uint32_t products;

  CUZK_HD void operator()(uint32_t i) const {
    const F factor = data[i];
    F value = factor;
    CUZK_NO_UNROLL
    for (uint32_t k = 0; k < products; ++k) value = value * factor;
    data[i] = value;
  }
};

}  // namespace

Array<Fr> make_scalars(const Stream& stream, size_t count) {
  Random random(1);
  const Array<Fr> tables(stream, random_frs(random, 2 * kTable));
  Array<Fr> scalars(count);
  launch(stream, count, MakeScalars{tables.data(), scalars.data()});
  stream.wait();
  return scalars;
}

template <class F>
Array<Affine<F>> make_points(const Stream& stream, size_t count) {
  Random random(2);
  const Array<Affine<F>> low(stream, random_points<F>(random, kTable));
  const Array<Affine<F>> high(stream, random_points<F>(random, divide_up(count, kTable)));
  Array<Affine<F>> points(count);
  launch(stream, count, MakePoints<F>{low.data(), high.data(), points.data()});
  stream.wait();
  return points;
}

bool are_equal(const Stream& stream, const Fr* a, const Fr* b, size_t count) {
  const Array<uint32_t> differences(1);
  stream.clear(differences.data(), 1);
  launch(stream, count, CountDifferences{a, b, differences.data()});
  return stream.fetch(differences.data()) == 0;
}

template <class F>
void multiply_many(const Stream& stream, F* data, uint32_t threads, uint32_t products) {
  launch(stream, threads, MultiplyMany<F>{data, products});
  stream.wait();
}

template Array<G1Affine> make_points(const Stream&, size_t);
template Array<G2Affine> make_points(const Stream&, size_t);
template void multiply_many(const Stream&, Fr*, uint32_t, uint32_t);
template void multiply_many(const Stream&, Fp*, uint32_t, uint32_t);
template void multiply_many(const Stream&, Fp2*, uint32_t, uint32_t);

}  // namespace cuzk::gpu
