// Preparing a test key from its points must give the same file as generating it from its secrets.
#include "groth16/prepare/prepare.h"

#include "math/domain.h"
#include "math/point_kernels.h"
#include "support/field_cases.h"
#include "support/toy_key.h"

namespace cuzk {
namespace {

TEST(PointScaler, AgreesWithBlst) {
  Random random(1);
  const G1Affine point = random_points<Fp>(random, 1)[0];
  std::vector<Fr> scalars = {-Fr::one(), Fr::from(2), Fr::from(8)};
  for (const Fr& value : awkward_elements<Fr>(60))
    scalars.push_back(Fr::from_integer(value.montgomery));
  const Fr lambda = Fr::from_integer({~0U, 0, 0x0001a402, 0xac45a401});
  scalars.insert(scalars.end(), {lambda, lambda + Fr::one(), lambda.squared()});
  // These are all the digits, and some numbers of two digits.
  for (uint64_t i = 0; i < 13 * 13; ++i) {
    scalars.push_back((Fr::from(i / 13) - Fr::from(6)) * lambda + Fr::from(i % 13) - Fr::from(6));
  }
  const PointScaler scaled;
  for (const Fr& scalar : scalars) EXPECT_EQ(scaled(point, scalar), multiply(point, scalar));
}

// The blocks have equal, opposite and identity points, which make every rare case of an addition.
TEST(PointButterflies, GiveTheSumsThatDefineATransform) {
  Random random(1);
  ThreadPool pool;
  for (uint32_t log_size = 1; log_size <= 5; ++log_size) {
    const size_t size = size_t{1} << log_size;
    std::vector<G1Affine> given = random_points<Fp>(random, size);
    for (size_t i = 0; i < size; ++i)
      given.push_back(std::array{given[0], -given[0], G1Affine()}[i % 3]);
    given.resize(3 * size, given[0]);
    for (const Fr& root : {root_of_unity(log_size), root_of_unity(log_size).inverse()}) {
      std::vector<Fr> powers(size / 2);
      fill_powers(powers, Fr::one(), root, pool);
      std::vector<G1Affine> points = given;
      for (const auto& stage : PointButterflies::stages(points, powers)) {
        for (uint32_t number = 0; number < stage.butterflies(); ++number) stage(number);
      }
      for (size_t at = 0; at < points.size(); ++at) {
        G1 sum;
        for (uint32_t j = 0; j < size; ++j) {
          sum += multiply(given[at - at % size + reverse_bits(j, log_size)], root.power(j * at));
        }
        ASSERT_EQ(G1::from(points[at]), sum) << "point " << at << " of blocks of " << size;
      }
    }
  }
}

class Preparing : public testing::Test {
 protected:
  // Resumes the work and stops it after `steps` more steps. Returns the number of the first of
  // them.
  uint64_t prepare(ToyKey& key, uint64_t steps = UINT64_MAX) {
    std::stop_source source;
    std::vector<uint64_t> seen;
    const auto progress = [&](uint64_t done, uint64_t /*total*/) {
      seen.push_back(done);
      if (seen.size() == steps) source.request_stop();
    };
    try {
      prepare_key(*key.open(), key.vk, key.shifts, path, *key.cpu, key.pool,
                  {progress, source.get_token(), 16});
    } catch (const Error& error) {
      EXPECT_EQ(error.code(), ErrorCode::kCancelled) << error.what();
    }
    return seen.at(0);
  }

  ToyKey toy{{.items = 3, .steps = 7}};
  std::filesystem::path path = toy.folder / "from points";
};

TEST_F(Preparing, GivesTheBytesThatTheSecretsGive) {
  prepare_key(*toy.open(), toy.vk, toy.shifts, path, *toy.cpu, toy.pool);
  EXPECT_TRUE(read_file(path) == read_file(toy.prepared_path));
  EXPECT_FALSE(std::filesystem::exists(path.string() + ".work"));
  EXPECT_THAT([&] { prepare_key(*toy.open(), toy.vk, toy.shifts, path, *toy.cpu, toy.pool); },
              FailsWith(ErrorCode::kIo, "it exists"));
}

TEST_F(Preparing, GivesThemWithoutRunsOfShiftsToo) {
  toy.shifts = {};
  std::filesystem::remove(toy.prepared_path);
  generate_prepared_test_key(*toy.circuit, toy.shifts, toy.prepared_path, *toy.cpu, toy.pool);
  prepare(toy);
  EXPECT_TRUE(read_file(path) == read_file(toy.prepared_path));
}

TEST_F(Preparing, StartsAfreshForOtherShifts) {
  prepare(toy, 9);
  toy.shifts = {};
  EXPECT_EQ(prepare(toy, 1), 1);
}

TEST_F(Preparing, StartsAfreshIfAWorkFileWasDeleted) {
  for (const char* name : {"scratch", "h", "a", "b", "c"}) {
    EXPECT_EQ(prepare(toy, 3), 1) << name;
    ASSERT_TRUE(std::filesystem::remove(path.string() + ".work/" + name));
  }
  prepare(toy);
  EXPECT_TRUE(read_file(path) == read_file(toy.prepared_path));
}

TEST_F(Preparing, GoesOnFromWhereItWasStopped) {
  constexpr uint64_t kTransformSteps = 6 * 2 * 128 / 16;
  ASSERT_EQ(toy.circuit->domain(), 128);
  for (uint64_t done = 0; done <= kTransformSteps; done += 5) {
    EXPECT_EQ(prepare(toy, 5), done + 1);
    EXPECT_FALSE(exists(path));
  }
  EXPECT_EQ(prepare(toy), kTransformSteps + 1);
  EXPECT_TRUE(read_file(path) == read_file(toy.prepared_path));
}

TEST_F(Preparing, StartsAfreshForAnotherKey) {
  ToyKey other({.items = 2, .steps = 3});
  prepare(toy, 9);
  EXPECT_EQ(prepare(other), 1);
  EXPECT_TRUE(read_file(path) == read_file(other.prepared_path));
}

}  // namespace
}  // namespace cuzk
