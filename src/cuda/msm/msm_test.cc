#include "cuda/msm/msm.h"

#include "cuda/msm/equal_values.h"
#include "cuda/residues/stored.h"
#include "math/msm.h"
#include "support/gpu_fixture.h"

namespace cuzk::gpu {
namespace {

template <class F>
class GpuMsm : public GpuTest {
 protected:
  // Under the planner's own choice, and under plans that force every path.
  void expect_the_cpus_sum(const std::vector<Affine<F>>& points, const std::vector<Fr>& scalars) {
    const Point<F> expected = msm<F>(points, scalars, pool);
    const size_t n = points.size();
    const CardProfile card = CardProfile::nominal(stream().card());
    const MsmPlan chosen = Msm<F>::plans(stream(), {.scalars = n}, card, SIZE_MAX)[0];
    for (const MsmPlan& plan : {chosen, MsmPlan{32, 32, n}, MsmPlan{27, 5, n / 4 + 1},
                                MsmPlan{kEmulated ? 22U : 13U, 1, n / 2 + 1}}) {
      EXPECT_EQ(sum(plan, points, scalars), expected) << plan.windows << " windows";
    }
    // The second has several slices, so that buckets are also read back.
    for (MsmPlan plan : {MsmPlan{32, 32, n}, MsmPlan{kEmulated ? 32U : 13U, 1, n / 2 + 1}}) {
      plan.arithmetic = Arithmetic::kResidues;
      EXPECT_EQ(sum(plan, points, scalars), expected) << plan.windows << " windows as residues";
    }
  }

  Point<F> sum(const MsmPlan& plan, const std::vector<Affine<F>>& points,
               const std::vector<Fr>& scalars) {
    const Array<StoredPoint<F>> device_points = on_card(points, plan.arithmetic);
    const Array<Fr> device_scalars(stream(), scalars);
    const Array<uint8_t> arena(Msm<F>::bytes_of(stream(), plan));
    Workspace workspace(arena);
    const Stream sorting(stream().card(), StreamPriority::kMiddle);
    Msm<F> msm({stream(), sorting}, workspace, plan);
    msm.start();
    for (const Range range : split({0, points.size()}, points.size() * 2 / 3 + 1)) {
      // The second part of each slice comes first in memory.
      const size_t border = range.begin + range.size() / 3;
      msm.add({PointSlice<F>{device_points.data() + border, {border, range.end}},
               PointSlice<F>{device_points.data() + range.begin, {range.begin, border}}},
              {device_scalars.data()});
    }
    return msm.finish()[0].get();
  }

  // Returns the sum, and how many scalars are not zero after the merging.
  std::pair<Point<F>, size_t> merged_sum(const std::vector<Affine<F>>& points,
                                         const std::vector<Fr>& scalars, Arithmetic arithmetic) {
    const size_t groups = EqualValueMerger<F>::most_groups(points.size());
    const MsmPlan plan{27, 1, points.size() / 2, 1, 0, groups, arithmetic};
    const Array<StoredPoint<F>> device_points = on_card(points, plan.arithmetic);
    const Array<uint8_t> arena(Msm<F>::bytes_of(stream(), plan) + 256 * points.size() + 16384);
    Workspace workspace(arena);
    const Stream sorting(stream().card(), StreamPriority::kMiddle);
    const EqualValueMerger<F> merger({stream(), sorting}, workspace, points.size());
    Msm<F> msm({stream(), sorting}, workspace, plan);
    stream().copy(merger.values(), scalars.data(), scalars.size());
    msm.start();
    msm.add(merger.merge(msm.lend_adder(), device_points.data()), {merger.values()});
    const Point<F> total = msm.finish()[0].get();
    std::vector<Fr> left(points.size() + groups);
    stream().download(left.data(), merger.values(), left.size());
    return {total, left.size() - std::ranges::count(left, Fr{})};
  }

  Array<StoredPoint<F>> on_card(const std::vector<Affine<F>>& points, Arithmetic arithmetic) {
    std::vector<StoredPoint<F>> stored(points.size());
    pool.for_each(points.size(), [&](size_t i) { stored[i] = to_stored(points[i]); });
    Array<StoredPoint<F>> array(stream(), stored);
    store_for(arithmetic, stream(), array.data(), array.size());
    stream().wait();
    return array;
  }

  // Enough equal scalars that the sums of their pieces need a round of their own.
  static constexpr size_t kCount = kEmulated ? 450 : 60000;
};

using Fields = testing::Types<Fp, Fp2>;
TYPED_TEST_SUITE(GpuMsm, Fields);

TYPED_TEST(GpuMsm, RandomScalars) {
  for (const size_t count : {size_t{1}, size_t{9}, this->kCount}) {
    this->expect_the_cpus_sum(random_points<TypeParam>(this->random, count),
                              random_frs(this->random, count));
  }
}

TYPED_TEST(GpuMsm, SkewedScalars) {
  const Fr half = Fr::from(2).inverse();
  const std::array few = {Fr{}, Fr::one(), -Fr::one(), half, -half, random_fr(this->random)};
  std::vector<Fr> scalars(this->kCount);
  const auto points = random_points<TypeParam>(this->random, scalars.size());
  this->expect_the_cpus_sum(points, scalars);
  for (Fr& scalar : scalars) scalar = few[this->random() % few.size()];
  this->expect_the_cpus_sum(points, scalars);
}

TYPED_TEST(GpuMsm, RepeatedOppositeAndIdentityPoints) {
  const auto two = random_points<TypeParam>(this->random, 2);
  const std::array few = {two[0], two[0], -two[0], two[1], Affine<TypeParam>{}};
  std::vector<Affine<TypeParam>> points(this->kCount);
  for (auto& point : points) point = few[this->random() % few.size()];
  this->expect_the_cpus_sum(points, random_frs(this->random, points.size()));
  this->expect_the_cpus_sum(points, std::vector(points.size(), random_fr(this->random)));
}

// With many distinct values there are more groups than the merger has room for.
TYPED_TEST(GpuMsm, MergingEqualValuesKeepsTheSumAndShortensIt) {
  const size_t count = this->kCount;
  auto points = random_points<TypeParam>(this->random, count);
  points[3] = {};
  points[5] = -points[4];
  for (const size_t distinct : {size_t{2}, count / 3}) {
    const std::vector<Fr> few = random_frs(this->random, distinct);
    std::vector<Fr> scalars(count);
    for (size_t i = 1; i < count; ++i) scalars[i] = few[this->random() % distinct];
    scalars[4] = scalars[5] = random_fr(this->random);
    const auto [sum, left] = this->merged_sum(points, scalars, Arithmetic::kMontgomery);
    EXPECT_EQ(this->merged_sum(points, scalars, Arithmetic::kResidues).first, sum);
    EXPECT_EQ(sum, msm<TypeParam>(points, scalars, this->pool));
    EXPECT_LE(left, distinct == 2 ? 4 : count * 3 / 4);
  }
}

}  // namespace
}  // namespace cuzk::gpu
