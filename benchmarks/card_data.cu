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
struct MakeStored {
  static constexpr uint32_t kBlocks = 2;
  const Affine<F>* points;
  StoredPoint<F>* out;

  CUZK_HD void operator()(uint32_t i) const { out[i] = to_stored(points[i]); }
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
Array<StoredPoint<F>> make_stored(const Stream& stream, const Array<Affine<F>>& points) {
  Array<StoredPoint<F>> stored(points.size());
  launch(stream, points.size(), MakeStored<F>{points.data(), stored.data()});
  stream.wait();
  return stored;
}

template Array<G1Affine> make_points(const Stream&, size_t);
template Array<G2Affine> make_points(const Stream&, size_t);
template Array<HessianAffine> make_stored(const Stream&, const Array<G1Affine>&);
template Array<G2Affine> make_stored(const Stream&, const Array<G2Affine>&);

}  // namespace cuzk::gpu
