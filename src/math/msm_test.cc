#include "math/msm.h"

#include "math/buckets.h"
#include "support/random.h"
#include "support/testing.h"

namespace cuzk {
namespace {

template <class F>
class Msm : public testing::Test {
 protected:
  // The points are known multiples of the generator, so the plain sum is one multiplication. They
  // are drawn from a few, among which are the identity and opposite points.
  struct Terms {
    Point<F> plain_sum() const {
      Fr total;
      for (size_t i = 0; i < scalars.size(); ++i) total += logarithms[i] * scalars[i];
      return multiply(generator<F>(), total);
    }

    std::vector<Affine<F>> points;
    std::vector<Fr> logarithms;
    std::vector<Fr> scalars;
  };

  Terms terms(size_t count, size_t distinct_scalars) {
    std::vector<Fr> logarithms = random_frs(random_, 12);
    logarithms.insert(logarithms.end(), {Fr{}, -logarithms[0], -logarithms[1]});
    std::vector<Affine<F>> points(logarithms.size());
    std::ranges::transform(logarithms, points.begin(),
                           [](const Fr& k) { return multiply(generator<F>(), k).to_affine(); });
    std::vector<Fr> scalars = random_frs(random_, distinct_scalars);
    scalars.insert(scalars.end(), {Fr{}, Fr::one(), -Fr::one()});
    Terms made;
    for (size_t i = 0; i < count; ++i) {
      const size_t chosen = random_() % points.size();
      made.points.push_back(points[chosen]);
      made.logarithms.push_back(logarithms[chosen]);
      made.scalars.push_back(scalars[random_() % scalars.size()]);
    }
    return made;
  }

  Random random_{1};
  ThreadPool pool_{3};
};
using Coordinates = testing::Types<Fp, Fp2>;
TYPED_TEST_SUITE(Msm, Coordinates);

TYPED_TEST(Msm, BatchedAdditionsEqualPlainOnes) {
  const auto points = this->terms(3000, 0).points;
  for (const size_t batch : {1, 2, 7, 3000}) {
    for (const size_t count : {1, 5, 700}) {
      std::vector<Affine<TypeParam>> buckets(count);
      std::vector<Point<TypeParam>> expected(count);
      BatchAdder<TypeParam> adder(batch);
      for (const auto& point : points) {
        const size_t k = this->random_() % count;
        const bool subtracts = this->random_() % 2 == 0;
        adder.add(buckets[k], point, subtracts);
        expected[k] += subtracts ? -point : point;
      }
      adder.finish();
      for (size_t k = 0; k < count; ++k) ASSERT_EQ(buckets[k], expected[k].to_affine()) << batch;
    }
  }
}

TYPED_TEST(Msm, EqualsThePlainSum) {
  for (const size_t count : {0, 1, 2, 31, 257, 9000}) {
    for (const size_t distinct_scalars : {size_t{1}, count}) {
      const auto terms = this->terms(count, distinct_scalars);
      EXPECT_EQ(msm<TypeParam>(terms.points, terms.scalars, this->pool_), terms.plain_sum())
          << count;
    }
  }
}

TYPED_TEST(Msm, SlicesAndWindowsDoNotChangeTheSum) {
  const auto terms = this->terms(200, 200);
  for (const size_t planned : {0, 5000, 300'000}) {
    SlicedMsm<TypeParam> sum(planned, this->pool_, {});
    for (const Range slice : split({0, terms.points.size()}, 77)) {
      sum.add({&terms.points[slice.begin], slice.size()},
              {&terms.scalars[slice.begin], slice.size()});
    }
    EXPECT_EQ(sum.total(), terms.plain_sum()) << planned;
  }
}

TYPED_TEST(Msm, MergingLeavesEachScalarOnceAndKeepsTheSum) {
  auto terms = this->terms(20'000, 300);
  const Point<TypeParam> expected = terms.plain_sum();
  merge_equal_scalars<TypeParam>(terms.points, terms.scalars, this->pool_, {});
  EXPECT_EQ(terms.scalars.size() - std::ranges::count(terms.scalars, Fr{}), 302);
  EXPECT_EQ(msm<TypeParam>(terms.points, terms.scalars, this->pool_), expected);
}

TYPED_TEST(Msm, MergingKeepsTheSumWhenAllHashesCollide) {
  auto terms = this->terms(500, 100);
  for (Fr& scalar : terms.scalars) scalar.montgomery[0] = scalar.montgomery[1] = 0;
  const Point<TypeParam> expected = terms.plain_sum();
  merge_equal_scalars<TypeParam>(terms.points, terms.scalars, this->pool_, {});
  EXPECT_EQ(msm<TypeParam>(terms.points, terms.scalars, this->pool_), expected);
}

TEST(ScalarWindows, CoverEveryBitAndGiveEachDigitABucket) {
  for (size_t points = 1; points <= size_t{1} << 28; points *= 2) {
    const ScalarWindows windows(points);
    size_t bit = 0;
    size_t bucket = 0;
    for (const ScalarWindows::Window& window : windows.all) {
      EXPECT_EQ(window.first_bit, std::exchange(bit, bit + window.width));
      EXPECT_EQ(window.first_bucket, std::exchange(bucket, bucket + (1U << window.width) / 2));
    }
    EXPECT_EQ(bit, 256);
    EXPECT_EQ(bucket, windows.buckets);
    EXPECT_LE(windows.buckets * sizeof(G2Affine), size_t{3} << 30);
  }
}

}  // namespace
}  // namespace cuzk
