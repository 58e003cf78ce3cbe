#include "math/domain.h"

#include "support/random.h"
#include "support/testing.h"

namespace cuzk {
namespace {

TEST(Domain, TheLargestRootIsThePublishedOne) {
  EXPECT_EQ(to_hex(root_of_unity(32)),
            "16a2a19edfe81f20d09b681922c813b4b63683508c2280b93829971f439f0d2b");
  EXPECT_EQ(root_of_unity(1), -Fr::one());
}

TEST(Domain, TransformsAgreeWithHornersRule) {
  Random random(1);
  ThreadPool pool(3);
  for (const uint32_t log_size : {0, 1, 2, 5, 12, 14, 16}) {
    for (const Fr& shift : {Fr::one(), coset_shift()}) {
      const Domain domain(log_size, pool);
      const std::vector<Fr> coefficients = random_frs(random, domain.size());
      std::vector<Fr> data = coefficients;
      domain.evaluate(data, shift);
      for (int sample = 0; sample < 8; ++sample) {
        const size_t i = random() % domain.size();
        const Fr x = shift * root_of_unity(log_size).power(i);
        Fr value;
        for (size_t k = domain.size(); k-- > 0;) {
          value = value * x + coefficients[reverse_bits(k, log_size)];
        }
        ASSERT_EQ(data[i], value) << log_size;
      }
      domain.interpolate(data, shift);
      EXPECT_EQ(data, coefficients) << log_size;
    }
  }
}

}  // namespace
}  // namespace cuzk
