#include "cuda/msm/msm.h"

#include "cuda/runtime/launch.h"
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
    EXPECT_EQ(sum(Msm<F>::plan(stream(), {.scalars = n}, SIZE_MAX), points, scalars), expected);
    for (const uint32_t levels : {0, 1, 2, 3}) {
      MsmPlan plan{.windows = {levels % 2 == 0 ? 51U : 40U}, .slice = n / (1 + levels % 3) + 1};
      plan.adder = {.entries = plan.slice * (1 + 2 * levels),
                    .buckets = plan.windows.buckets(),
                    .pairs = n + 8,
                    .levels = levels};
      EXPECT_EQ(sum(plan, points, scalars), expected) << levels << " levels";
    }
  }

  Point<F> sum(const MsmPlan& plan, const std::vector<Affine<F>>& points,
               const std::vector<Fr>& scalars) {
    const Array<Affine<F>> device_points(stream(), points);
    const Array<Fr> device_scalars(stream(), scalars);
    const Array<uint8_t> arena(Msm<F>::bytes_of(stream(), plan));
    Workspace workspace(arena);
    Msm<F> msm(stream(), workspace, plan);
    msm.start();
    for (const Range range : split({0, points.size()}, points.size() * 2 / 3 + 1)) {
      msm.add({device_points.data() + range.begin, range}, {device_scalars.data()});
    }
    return msm.finish()[0];
  }

  static constexpr size_t kCount = kEmulated ? 150 : 60000;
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

using GpuShares = GpuTest;

TEST_F(GpuShares, GiveEachItemToOneThread) {
  constexpr size_t kMost = 7;
  const size_t wave = size_t{stream().multiprocessors()} * 4 * kBlockThreads * kMost;
  for (const size_t count : {size_t{1}, wave - 1, wave, wave + 1, 3 * wave, 5 * wave / 2}) {
    const StaggeredShares<4> shares(stream(), count, kMost);
    std::vector<int> takers(count);
    for (uint32_t thread = 0; thread < shares.threads(); ++thread) {
      const auto [begin, end] = shares.of(thread);
      size_t items = 0;
      for (uint32_t i = begin; i < end; i += kBlockThreads, ++items) ++takers.at(i);
      ASSERT_LE(items, kMost);
    }
    EXPECT_THAT(takers, testing::Each(1)) << count;
  }
}

TYPED_TEST(GpuMsm, PlansFitTheirMemory) {
  using Sum = Msm<TypeParam>;
  const MsmProblem problem{.scalars = size_t{1} << 27};
  const MsmPlan roomy = Sum::plan(this->stream(), problem, SIZE_MAX);
  EXPECT_LE(roomy.windows.count, 13);
  for (const size_t memory : {size_t{1} << 26, size_t{1} << 30, size_t{1} << 32}) {
    EXPECT_LE(Sum::bytes_of(this->stream(), Sum::plan(this->stream(), problem, memory)), memory);
  }
  EXPECT_THAT([&] { Sum::plan(this->stream(), problem, 1000); },
              FailsWith(ErrorCode::kOutOfMemory, "cannot work in"));
}

}  // namespace
}  // namespace cuzk::gpu
