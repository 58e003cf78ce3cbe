#include "frontends/grpc/envelope.h"

#include "filecoin/formats/base64.h"
#include "filecoin/samples/sample.h"
#include "filecoin/statement.h"
#include "frontends/grpc/messages.h"
#include "support/refuses.h"

namespace cuzk {
namespace {

class CurioEnvelope : public testing::Test {
 protected:
  Statement read(const std::string& vanilla_proof) {
    v1::SubmitProofRequest message = to_message(bare_);
    message.set_vanilla_proof(vanilla_proof);
    return read_statement(take_request(message), pool_);
  }

  ThreadPool pool_{2};
  const Request bare_ = make_sample({ProofKind::kPorep, SectorSize::k2KiB}, {}, pool_);
  const std::string sent_ = to_message(bare_).vanilla_proof();
};

TEST_F(CurioEnvelope, IsPutOnOnceAndHoldsTheSameStatementHoweverItWasSaved) {
  EXPECT_TRUE(sent_ == concat(R"({"SectorNum":)", bare_.sector_number, R"(,"Phase1Out":")",
                              to_base64(as_bytes(bare_.phase1)), R"(","SectorSize":2048})"));
  v1::SubmitProofRequest message = to_message(bare_);
  EXPECT_TRUE(to_message(take_request(message)).vanilla_proof() == sent_);

  const auto expected = read_statement(bare_, pool_).public_inputs;
  EXPECT_EQ(read(sent_).public_inputs, expected);
  std::string wrapper = in_curio_envelope("\xef\xbb\xbf" + bare_.phase1, 1, 2);
  wrapper.replace(wrapper.find("77u/"), 4, "77u\\/");  // The base64 of the mark, escaped.
  wrapper = concat("\xef\xbb\xbf{\r\n\"unknown\": [{}],\r\n", wrapper.substr(1), "\r\n");
  EXPECT_EQ(read(wrapper).public_inputs, expected);
}

TEST_F(CurioEnvelope, ABadOneIsRefused) {
  for (const auto& [wrapper, message] : std::vector<std::pair<std::string, std::string>>{
           {"", "vanilla_proof: is empty"},
           {"[]", "vanilla_proof: must be an object"},
           {"<html>", "vanilla_proof: is not JSON (uncompressed"},
           {sent_.substr(0, 1000), "vanilla_proof: is not JSON at offset 1000"},
           {bare_.phase1, "vanilla_proof.SectorNum: is missing"},
           {R"({"SectorNum":1,"SectorSize":2})", "vanilla_proof.Phase1Out: is missing"},
           {R"({"SectorNum":1,"SectorSize":2,"Phase1Out":""})", "Phase1Out: is empty"},
           {R"({"SectorNum":1,"SectorSize":2,"Phase1Out":"ab!d"})", "Phase1Out: is not base64"},
           {R"({"SectorNum":1,"SectorSize":2,"Phase1Out":"abcd"})", "Phase1Out: is not JSON"},
           {in_curio_envelope("{}", 1, 2),
            "vanilla_proof.Phase1Out.registered_proof: is missing"}}) {
    const std::string& text = wrapper;  // Clang 14 lets no lambda capture a structured binding.
    EXPECT_THAT([&] { read(text); }, Refuses(message));
  }
}

}  // namespace
}  // namespace cuzk
