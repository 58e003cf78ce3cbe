// The card's own field arithmetic against blst's.
#include "cuda/runtime/launch.h"
#include "support/field_cases.h"
#include "support/gpu_fixture.h"

namespace cuzk::gpu {
namespace {

template <class F>
struct Operations {
  static constexpr uint32_t kBlocks = 1;
  using Results = std::array<F, 6>;

  const F* values;
  uint32_t count;
  Results* results;

  CUZK_HD void operator()(uint32_t i) const {
    const F x = values[i / count];
    const F y = values[i % count];
    results[i] = {x + y, x - y, x * y, y.squared(), F::dot(x, y, y, y), (x + y).inverse()};
  }
};

class GpuField : public GpuTest {
 protected:
  template <class F>
  void expect_blsts_results(const std::vector<F>& values) {
    const auto count = static_cast<uint32_t>(values.size());
    std::vector<typename Operations<F>::Results> expected(values.size() * count);
    const Array<F> inputs(stream(), values);
    const Array<typename Operations<F>::Results> results(expected.size());
    launch(stream(), expected.size(), Operations<F>{inputs.data(), count, results.data()});
    const auto found = download(results);
    for (uint32_t i = 0; i < expected.size(); ++i) {
      Operations<F>{values.data(), count, expected.data()}(i);
      for (size_t k = 0; k < found[i].size(); ++k) {
        ASSERT_TRUE(found[i][k] == expected[i][k]) << "operation " << k << " on pair " << i;
      }
    }
  }
};

TEST_F(GpuField, Fr) { expect_blsts_results(awkward_elements<Fr>(200)); }
TEST_F(GpuField, Fp) { expect_blsts_results(awkward_elements<Fp>(200)); }

TEST_F(GpuField, Fp2) {
  const std::vector<Fp> parts = awkward_elements<Fp>(40);
  std::vector<Fp2> values(200);
  for (Fp2& value : values) value = {parts[random() % 40], parts[random() % 40]};
  expect_blsts_results(values);
}

}  // namespace
}  // namespace cuzk::gpu
