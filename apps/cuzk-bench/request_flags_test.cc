#include "cuzk-bench/request_flags.h"

#include <unistd.h>

#include "base/file.h"
#include "cuzk-bench/typed_input.h"
#include "filecoin/formats/base64.h"
#include "support/refuses.h"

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

TEST_F(BenchFlags, TheSectorNumberIsTheFilesUnlessAFlagGivesIt) {
  RequestFlags flags{.type = "porep", .c1_file = file_with(R"({"SectorNum": 77})")};
  EXPECT_EQ(build_request(flags).sector_number(), 77);
  flags.sector_number = 5;
  EXPECT_EQ(build_request(flags).sector_number(), 5);
}

TEST_F(BenchFlags, Phase1sOwnJsonIsWrapped) {
  const std::string inner = R"({"vanilla_proofs": {}})";
  EXPECT_EQ(build_request({.type = "C2", .c1_file = file_with(inner), .sector_number = 9})
                .vanilla_proof(),
            concat(R"({"SectorNum":9,"Phase1Out":")", to_base64(as_bytes(inner)),
                   R"(","SectorSize":34359738368})"));
}

TEST_F(BenchFlags, AnInputFileMayBeAPipe) {
  std::array<int, 2> ends{};
  ASSERT_EQ(pipe(ends.data()), 0);
  ASSERT_EQ(write(ends[1], "{}", 2), 2);
  close(ends[1]);
  EXPECT_EQ(
      build_request({.type = "porep", .c1_file = concat("/dev/fd/", ends[0])}).vanilla_proof(),
      "{}");
  close(ends[0]);
  EXPECT_THAT([&] { read_input_file(folder_.path()); }, FailsWith(ErrorCode::kIo, "directory"));
  EXPECT_THAT([&] { read_input_file(folder_ / "x"); }, FailsWith(ErrorCode::kIo, "No such file"));
}

TEST_F(BenchFlags, ACompressedFileIsCalledThat) {
  const std::string file = file_with("\x1f\x8b\x08\x01");
  const auto is_named = Refuses(R"(it starts with "\x1f\x8b)");
  EXPECT_THAT([&] { build_request({.request_file = file}); }, is_named);
  EXPECT_THAT([&] { build_request({.type = "porep", .c1_file = file}); }, is_named);
  EXPECT_THAT([&] { Commdr(file).get(Commitment::kData); }, is_named);
}

TEST_F(BenchFlags, AVanillaFileIsAListInBase64OrElseOneElement) {
  const auto request_for = [&](std::string_view contents) {
    return build_request({.type = "wpost", .vanilla_file = file_with(contents)});
  };
  EXPECT_THAT(request_for("\xef\xbb\xbf [\"YQ==\",\r\n\"YmM=\"]\n").vanilla_proofs(),
              ElementsAre("a", "bc"));
  const std::string sector_91("[\0\0\0\0\0\0\0", 8);
  EXPECT_THAT(request_for(sector_91).vanilla_proofs(), ElementsAre(sector_91));
  EXPECT_THAT([&] { request_for(R"(["YQ==", "Ym)"); }, Refuses("file: is not JSON at offset"));
  EXPECT_THAT([&] { request_for(R"(["YQ==", 1])"); },
              FailsWith(ErrorCode::kInvalidInput, "file[1]"));
  EXPECT_THAT([&] { request_for(R"(["!!!!"])"); }, FailsWith(ErrorCode::kInvalidInput, "file[0]"));
}

TEST_F(BenchFlags, ACommitmentIsHexOrACid) {
  RequestFlags flags{.type = "update",
                     .vanilla_file = file_with("x"),
                     .comm_r_old = "0x6A" + std::string(62, '0'),
                     .comm_r_new = " " + to_cid({2}, Commitment::kReplica) + "\r\n",
                     .comm_d_new = to_cid({3}, Commitment::kData)};
  const v1::SubmitProofRequest request = build_request(flags);
  EXPECT_EQ(request.comm_r_old(), as_text(Bytes32{0x6a}));
  EXPECT_EQ(request.comm_r_new(), as_text(Bytes32{2}));
  EXPECT_EQ(request.comm_d_new(), as_text(Bytes32{3}));
  const auto building = [&] { build_request(flags); };
  flags.comm_r_new = "bafy";
  EXPECT_THAT(building, Refuses("--comm-r-new: \"bafy\" is neither hex nor the CID"));
  flags.comm_r_new = "61";
  EXPECT_THAT(building, Refuses("--comm-r-new: has 1 bytes, not 32"));
  flags.comm_r_new = flags.comm_d_new;
  EXPECT_THAT(building, Refuses("--comm-r-new: is the CID of a data commitment"));
}

TEST_F(BenchFlags, AFlagThatTheKindIgnoresIsNotChecked) {
  const RequestFlags post{.type = "winning", .vanilla_file = file_with("x"), .comm_r_old = "00"};
  EXPECT_EQ(build_request(post).randomness(), std::string(32, '\0'));
  const RequestFlags snap{.type = "snap", .vanilla_file = file_with("x"), .randomness = ""};
  EXPECT_EQ(build_request(snap).vanilla_proofs_size(), 1);
}

TEST_F(BenchFlags, ACommdrFileMayBeLaidOutInAnyWay) {
  const std::string d = to_cid({1}, Commitment::kData);
  const std::string r = to_cid({2}, Commitment::kReplica);
  for (const std::string& text :
       {concat("d:", d, " r:", r), concat("\xef\xbb\xbfR: ", r, "\r\nD: ", d, "\r\n")}) {
    const Commdr file(file_with(text));
    EXPECT_EQ(file.get(Commitment::kData), Bytes32{1});
    EXPECT_EQ(file.get(Commitment::kReplica), Bytes32{2});
  }
  const Commdr twice(file_with(concat("r:", r, "\nr:", r)));
  EXPECT_THAT([&] { twice.get(Commitment::kData); }, Refuses("file: has no d:CID"));
  EXPECT_THAT([&] { twice.get(Commitment::kReplica); }, Refuses("more than one r:CID"));
}

TEST_F(BenchFlags, AMinerIsANumberOrAnAddress) {
  for (const char* text : {"1000", "f01000", "t01000", "F01000", " 01000 "}) {
    EXPECT_EQ(parse_miner("--miner-id", text), 1000) << text;
  }
  for (const char* text : {"", "f0", "f1000", "f3abc", "-1", "1,000", "18446744073709551616"}) {
    EXPECT_THAT([&] { parse_miner("--miner-id", text); }, Refuses("neither a number")) << text;
  }
}

TEST_F(BenchFlags, RandomnessIsMaskedAsAMinerMasksIt) {
  Bytes32 from_chain;
  from_chain.fill(0xff);
  Bytes32 masked = from_chain;
  masked[31] = 0x3f;
  EXPECT_EQ(parse_randomness("--randomness", to_hex(from_chain)), masked);
  EXPECT_EQ(parse_randomness("--randomness", to_base64(from_chain)), masked);
  EXPECT_THAT([] { parse_randomness("--randomness", "ff"); }, Refuses("has 1 bytes, not 32"));
  EXPECT_THAT([] { parse_randomness("--randomness", "?"); }, Refuses("neither hex nor base64"));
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
