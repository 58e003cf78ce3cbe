#include "cuda/msm/msm.h"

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
  }

  Point<F> sum(const MsmPlan& plan, const std::vector<Affine<F>>& points,
               const std::vector<Fr>& scalars) {
    std::vector<StoredPoint<F>> stored(points.size());
    pool.for_each(points.size(), [&](size_t i) { stored[i] = to_stored(points[i]); });
    const Array<StoredPoint<F>> device_points(stream(), stored);
    const Array<Fr> device_scalars(stream(), scalars);
    const Array<uint8_t> arena(Msm<F>::bytes_of(stream(), plan));
    Workspace workspace(arena);
    const Stream sorting(stream().card(), StreamPriority::kMiddle);
    Msm<F> msm({stream(), sorting}, workspace, plan);
    msm.start();
    for (const Range range : split({0, points.size()}, points.size() * 2 / 3 + 1)) {
      msm.add({device_points.data() + range.begin, range}, {device_scalars.data()});
    }
    return msm.finish()[0];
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

}  // namespace
}  // namespace cuzk::gpu
