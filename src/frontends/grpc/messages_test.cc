#include "frontends/grpc/messages.h"
#include "base/bytes.h"
#include "support/testing.h"

namespace cuzk {
namespace {

Request request_with_every_field() {
  return {.kind = ProofKind::kWindow,
          .sector_size = 3,
          .registered_proof = 4,
          .phase1 = "a",
          .vanilla_proofs = {"b", "c"},
          .sector_number = 5,
          .miner_id = 6,
          .randomness = "d",
          .partition_index = 7,
          .comm_r_old = "e",
          .comm_r_new = "f",
          .comm_d_new = "g"};
}

TEST(Messages, FieldsHaveTheNumbersThatCurioSends) {
  v1::SubmitProofRequest message = to_message(request_with_every_field());
  message.set_request_id("i");
  message.set_priority(v1::CRITICAL);
  // Fields 1 to 5, 10, 11 twice, 20 to 23 and 30 to 32: each a tag, then a number or a string.
  EXPECT_EQ(to_hex(as_bytes(message.SerializeAsString())),
            "0a0169100318032004280452016"
            "15a01625a0163a00105a80106b2010164b80107f2010165fa01016682020167");
}

TEST(Messages, ARequestSurvivesTheRoundTrip) {
  v1::SubmitProofRequest message = to_message(request_with_every_field());
  const std::string sent = message.SerializeAsString();
  EXPECT_EQ(to_message(take_request(message)).SerializeAsString(), sent);
}

TEST(Messages, PayloadsAreMovedNotCopied) {
  Request request{.kind = ProofKind::kWindow,
                  .phase1 = std::string(1000, 'x'),
                  .vanilla_proofs = {std::string(1000, 'y')}};
  const void* single = request.phase1.data();
  const void* element = request.vanilla_proofs[0].data();
  v1::SubmitProofRequest message = to_message(std::move(request));
  const Request back = take_request(message);
  EXPECT_EQ(back.phase1.data(), single);
  EXPECT_EQ(back.vanilla_proofs[0].data(), element);
}

TEST(Messages, AnUnknownKindIsRefused) {
  for (const int kind : {0, 5, 257, -1}) {
    v1::SubmitProofRequest message;
    message.set_proof_kind(static_cast<v1::ProofKind>(kind));
    EXPECT_THAT([&] { take_request(message); },
                FailsWith(ErrorCode::kInvalidInput, concat("proof_kind is ", kind)));
  }
}

}  // namespace
}  // namespace cuzk
