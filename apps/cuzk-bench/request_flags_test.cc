#include "cuzk-bench/request_flags.h"

#include "base/file.h"
#include "support/testing.h"

namespace cuzk {
namespace {

using testing::ElementsAre;

class BenchFlags : public testing::Test {
 protected:
  std::string file_with(std::string_view contents) const {
    write_file(folder_ / "file", contents);
    return folder_ / "file";
  }

  TempDir folder_;
};

TEST_F(BenchFlags, APorepFileIsSentUnchanged) {
  const v1::SubmitProofRequest request =
      build_request({.type = "Seal-Commit", .c1_file = file_with("{ }\r\n")});
  EXPECT_EQ(request.proof_kind(), v1::POREP_SEAL_COMMIT);
  EXPECT_EQ(request.vanilla_proof(), "{ }\r\n");
  EXPECT_EQ(request.sector_number(), 1);
  EXPECT_EQ(request.miner_id(), 1000);
}

TEST_F(BenchFlags, AVanillaFileIsAListInBase64OrElseOneElement) {
  const auto request_for = [&](std::string_view contents) {
    return build_request({.type = "wpost", .vanilla_file = file_with(contents)});
  };
  EXPECT_THAT(request_for("\xef\xbb\xbf [\"YQ==\",\r\n\"YmM=\"]\n").vanilla_proofs(),
              ElementsAre("a", "bc"));
  EXPECT_THAT(request_for("[\x01").vanilla_proofs(), ElementsAre("[\x01"));
  EXPECT_THAT([&] { request_for(R"(["YQ==", 1])"); },
              FailsWith(ErrorCode::kInvalidInput, "file[1]"));
  EXPECT_THAT([&] { request_for(R"(["!!!!"])"); }, FailsWith(ErrorCode::kInvalidInput, "file[0]"));
}

TEST_F(BenchFlags, HexGoesToItsField) {
  RequestFlags flags{.type = "update",
                     .vanilla_file = file_with("x"),
                     .comm_r_old = "61",
                     .comm_r_new = "0x62",
                     .comm_d_new = "6A"};
  const v1::SubmitProofRequest request = build_request(flags);
  EXPECT_EQ(request.randomness(), std::string(32, '\0'));
  EXPECT_EQ(request.comm_r_old(), "a");
  EXPECT_EQ(request.comm_r_new(), "b");
  EXPECT_EQ(request.comm_d_new(), "j");
  flags.comm_r_new = "bafy";
  EXPECT_THAT([&] { build_request(flags); }, FailsWith(ErrorCode::kInvalidInput, "--comm-r-new"));
}

TEST_F(BenchFlags, WhatIsMissingIsNamed) {
  EXPECT_THAT([] { build_request({}); }, FailsWith(ErrorCode::kInvalidInput, "--request or"));
  EXPECT_THAT([] { build_request({.type = "porep"}); },
              FailsWith(ErrorCode::kInvalidInput, "--c1"));
  EXPECT_THAT([] { build_request({.type = "snap"}); },
              FailsWith(ErrorCode::kInvalidInput, "--vanilla"));
  EXPECT_THAT([&] { build_request({.request_file = file_with("{\"json\": 1}")}); },
              FailsWith(ErrorCode::kInvalidInput, "not a SubmitProofRequest"));
}

}  // namespace
}  // namespace cuzk
