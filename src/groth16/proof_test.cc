// The verifier, on real proofs from the Filecoin network.
#include "groth16/proof.h"

#include <algorithm>

#include "support/testing.h"

namespace cuzk {
namespace {

struct RealProof {
  Proof proof;
  std::vector<Fr> inputs;
};

class RealProofs : public testing::Test {
 protected:
  void open(const std::string& name) {
    contents_ = read_file(public_data() / name);
    rest_ = as_bytes(contents_);
  }
  ByteView take(size_t count) {
    const ByteView taken = rest_.first(count);
    rest_ = rest_.subspan(count);
    return taken;
  }
  size_t take_count() { return load_big_endian<uint64_t>(take(8).data()); }
  Proof take_proof() {
    Proof proof;
    std::ranges::copy(take(proof.size()), proof.begin());
    return proof;
  }
  std::vector<Fr> take_inputs(size_t count) {
    std::vector<Fr> inputs(count);
    for (Fr& input : inputs) {
      Bytes32 bytes;
      std::ranges::reverse_copy(take(bytes.size()), bytes.begin());
      input = fr_from_bytes(bytes).value_or(Fr{});
    }
    return inputs;
  }
  VerifyingKey take_vk(size_t inputs) {
    const size_t size = KeyLayout::kFixedBytes + KeyLayout::kCountBytes + (inputs + 1) * 96;
    const ByteView bytes = take(size);
    VerifyingKey vk = VerifyingKey::parse(bytes, "the real key");
    EXPECT_TRUE(std::ranges::equal(vk.serialize(), bytes));
    return vk;
  }

  void expect_valid_until_altered(const VerifyingKey& vk, const RealProof& real) {
    EXPECT_TRUE(verify_proof(vk, real.proof, real.inputs, pool_));
    // The first three changes negate A, B or C, which leaves valid points.
    for (const size_t at : {0, 48, 144, 47, 100, 191}) {
      Proof altered = real.proof;
      altered[at] ^= 0x20;
      EXPECT_FALSE(verify_proof(vk, altered, real.inputs, pool_)) << at;
    }
    std::vector<Fr> inputs = real.inputs;
    inputs.back() += Fr::one();
    EXPECT_FALSE(verify_proof(vk, real.proof, inputs, pool_));
    inputs.pop_back();
    EXPECT_FALSE(verify_proof(vk, real.proof, inputs, pool_));
  }

  void SetUp() override {
    if (public_data().empty()) GTEST_SKIP() << "CUZK_TEST_DATA names no folder of real proofs";
  }

 private:
  ThreadPool pool_;
  std::string contents_;
  ByteView rest_;
};

TEST_F(RealProofs, TenPorepPartitions) {
  open("seal32_x10.prf");
  const size_t proofs = take_count();
  const size_t inputs = take_count();
  ASSERT_EQ(proofs, 10);
  const VerifyingKey vk = take_vk(inputs);
  for (size_t i = 0; i < proofs; ++i) {
    expect_valid_until_altered(vk, {take_proof(), take_inputs(inputs)});
  }
}

TEST_F(RealProofs, WinningPost) {
  open("winning32.prf");
  const RealProof real{take_proof(), take_inputs(take_count())};
  expect_valid_until_altered(take_vk(real.inputs.size()), real);
}

}  // namespace
}  // namespace cuzk
