#include "cuzk/key_folder.h"

#include "base/file.h"
#include "groth16/keys/key_file.h"
#include "math/curve.h"
#include "support/testing.h"

namespace cuzk {
namespace {

std::string vk_with_inputs(size_t count) {
  const G1Affine g1 = generator<Fp>();
  const G2Affine g2 = generator<Fp2>();
  return std::string(
      as_text(VerifyingKey{g1, g1, g2, g2, g1, g2, std::vector(count, g1)}.serialize()));
}

class TestKeyFolder : public testing::Test {
 protected:
  void prepare(const std::string& stem) const {
    check_test_key_files((folder_ / stem).parent_path(),
                         {folder_ / (stem + ".params"), folder_ / (stem + ".vk")},
                         [&](ByteView vk) { return as_text(vk) == published_; });
  }

  const TempDir folder_;
  const std::string published_ = vk_with_inputs(2);
};

TEST_F(TestKeyFolder, IsCreated) {
  prepare("a/b/key");
  EXPECT_TRUE(is_directory(folder_ / "a/b"));
}

TEST_F(TestKeyFolder, MayHoldOtherTestKeysAndOtherFiles) {
  write_file(folder_ / "other.vk", vk_with_inputs(3));
  write_file(folder_ / "empty.params", "");
  create_directory(folder_ / "folder.vk");
  EXPECT_NO_THROW(prepare("key"));
}

TEST_F(TestKeyFolder, IsRefusedIfEitherFileOfTheKeyExists) {
  write_file(folder_ / "a.vk", "");
  write_file(folder_ / "b.params", "");
  EXPECT_THAT([&] { prepare("a"); }, FailsWith(ErrorCode::kInvalidInput, "a.vk already exists"));
  EXPECT_THAT([&] { prepare("b"); }, FailsWith(ErrorCode::kInvalidInput, "b.params already"));
}

TEST_F(TestKeyFolder, IsRefusedIfItHoldsAPublishedVerifyingKey) {
  write_file(folder_ / "other.vk", published_);
  EXPECT_THAT([&] { prepare("key"); },
              FailsWith(ErrorCode::kInvalidInput, "other.vk is a published key"));
}

TEST_F(TestKeyFolder, IsRefusedIfItHoldsAPublishedProvingKeyAlone) {
  write_file(folder_ / "other.params", published_ + std::string(1000, 'x'));
  EXPECT_THAT([&] { prepare("key"); },
              FailsWith(ErrorCode::kInvalidInput, "other.params is a published key"));
}

}  // namespace
}  // namespace cuzk
