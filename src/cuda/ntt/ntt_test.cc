#include "cuda/ntt/ntt.h"

#include "math/domain.h"
#include "support/gpu_fixture.h"

namespace cuzk::gpu {
namespace {

using Transforms = GpuTest;

TEST_F(Transforms, AgreeWithTheCpuAtEverySize) {
  const Twiddles twiddles(stream().card());
  const Ntt ntt(stream(), twiddles);
  const Array<uint8_t> arena(size_t{9} << 20);
  for (uint32_t log_n = Ntt::kSmallestLog; log_n <= (kEmulated ? 20 : 24); ++log_n) {
    if (kEmulated && log_n > 15 && log_n < 18) continue;  // 19 is the first with three passes.
    const Domain domain(log_n, pool);
    std::vector<Fr> expected = random_frs(random, domain.size());
    const Array<Fr> data(stream(), expected);
    Workspace workspace(arena);

    const Fr over_n = Fr::from(domain.size()).inverse();
    ntt.inverse(data.data(), log_n,
                {ntt.powers(workspace, log_n, over_n, coset_shift().inverse())});
    domain.interpolate(expected, coset_shift());
    ASSERT_TRUE(download(data) == expected) << "inverse of size 2^" << log_n;

    ntt.forward(data.data(), log_n);
    domain.evaluate(expected, Fr::one());
    ASSERT_TRUE(download(data) == expected) << "forward of size 2^" << log_n;
  }
}

// The difference of equal values is computed as r, and its products then need their rare reduction.
TEST_F(Transforms, AgreeWithTheCpuOnValuesThatRepeat) {
  const Twiddles twiddles(stream().card());
  const Ntt ntt(stream(), twiddles);
  const std::array few = {Fr{}, Fr::one(), -Fr::one()};
  for (const size_t kinds : {1, 2, 3}) {
    const Domain domain(11, pool);
    std::vector<Fr> expected(domain.size());
    for (Fr& value : expected) value = few[random() % kinds];
    const Array<Fr> data(stream(), expected);
    ntt.forward(data.data(), 11);
    domain.evaluate(expected, Fr::one());
    ASSERT_TRUE(download(data) == expected) << kinds << " different values";
  }
}

TEST_F(Transforms, AChainGivesWhatItsTransformsGiveOneByOne) {
  const Twiddles twiddles(stream().card());
  const Ntt ntt(stream(), twiddles);
  for (const uint32_t log_n : {3, 8, 10, kEmulated ? 11 : 20}) {
    const std::vector<Fr> values = random_frs(random, size_t{1} << log_n);
    const Array<Fr> other(stream(), random_frs(random, values.size()));
    const Array<Fr> chained(stream(), values);
    const Array<Fr> apart(stream(), values);
    const Finish by_degree{.scale = Finish::Scale::kDegree};
    const Finish times{.combine = Finish::Combine::kTimes, .other = other.data()};
    const Finish subtract{.combine = Finish::Combine::kSubtractFrom, .other = other.data()};
    ntt.inverse(chained.data(), log_n, {by_degree, times, subtract});
    ntt.inverse(apart.data(), log_n, {by_degree});
    ntt.forward(apart.data(), log_n, {times});
    ntt.inverse(apart.data(), log_n, {subtract});
    ASSERT_TRUE(download(chained) == download(apart)) << "size 2^" << log_n;
  }
}

}  // namespace
}  // namespace cuzk::gpu
