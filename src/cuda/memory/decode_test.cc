#include "cuda/memory/decode.h"

#include "math/point_encoding.h"
#include "support/gpu_fixture.h"

namespace cuzk::gpu {
namespace {

class GpuDecode : public GpuTest {
 protected:
  // Returns the first bad point, and leaves the results in `decoded`.
  std::optional<size_t> decode(const std::vector<G1Affine>& encoded, bool allow_identity) {
    const Array<HessianAffine> points(
        stream(), {reinterpret_cast<const HessianAffine*>(encoded.data()), encoded.size()});
    const Array<uint32_t> scratch(1);
    const Decoder decoder(stream(), scratch.data(), allow_identity, Arithmetic::kMontgomery);
    for (const Range part : split({0, points.size()}, 30)) {
      decoder.decode(points.data() + part.begin, part);
    }
    const auto bad = decoder.first_bad();
    decoded = download(points);
    return bad;
  }

  static std::vector<G1Affine> encoded(std::vector<G1Affine> points) {
    for (G1Affine& point : points) encode_in_place(point);
    return points;
  }

  std::vector<HessianAffine> decoded;
};

TEST_F(GpuDecode, GivesEachPointsHessianForm) {
  std::vector<G1Affine> points = random_points<Fp>(random, 53);
  points[5] = points[52] = {};
  EXPECT_EQ(decode(encoded(points), /*allow_identity=*/false), 5);
  ASSERT_EQ(decode(encoded(points), /*allow_identity=*/true), std::nullopt);
  for (size_t i = 0; i < points.size(); ++i) {
    EXPECT_EQ(Hessian::from(decoded[i]).to_xyzz(), G1::from(points[i])) << i;
  }
}

TEST_F(GpuDecode, BlamesTheDamagedPointAndNotThoseThatShareItsInversion) {
  const std::vector<G1Affine> sound = encoded(random_points<Fp>(random, 40));
  const G1Affine of_order_3 = encoded({{Fp{}, Fp::from(2)}})[0];
  std::vector<G1Affine> damaged = {G1Affine{}, of_order_3};
  for (const size_t bit : {0, 5, 6, 7, 300, 384, 391, 767}) {
    G1Affine& point = damaged.emplace_back(sound[31]);
    bytes_of(std::span(&point, 1))[bit / 8] ^= 1 << bit % 8;
  }
  for (const G1Affine& point : damaged) {
    std::vector<G1Affine> points = sound;
    points[31] = point;
    EXPECT_EQ(decode(points, /*allow_identity=*/true), 31);
  }
}

}  // namespace
}  // namespace cuzk::gpu
