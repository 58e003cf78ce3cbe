#include "cuzk-bench/inspect.h"

#include "base/file.h"
#include "cuzk-bench/proof_types.h"
#include "filecoin/samples/sample.h"
#include "frontends/grpc/messages.h"
#include "support/testing.h"

namespace cuzk {
namespace {

class Inspection : public testing::Test {
 protected:
  // Returns the report, and then the error if there is one.
  std::string report_on(const Request& request) const {
    write_file(folder_ / "request", to_message(request).SerializeAsString());
    std::ostringstream out;
    try {
      inspect_request({.request_file = folder_ / "request"}, out);
    } catch (const Error& error) {
      out << "error: " << error.what();
    }
    return out.str();
  }

  const TempDir folder_;
  ThreadPool pool_{2};
  Request window_ = make_sample({ProofKind::kWindow, SectorSize::k2KiB}, {}, pool_);
};

TEST_F(Inspection, GivesEachSectorItsOwnVerdict) {
  using testing::ContainsRegex;
  EXPECT_THAT(report_on(window_),
              ContainsRegex("(sector +[0-9]+ bagb[a-z0-9]+ sound\n){2}verdict +it can be"));
  std::string& second = window_.vanilla_proofs[1];
  second[second.size() - 104] ^= 1;  // This is in the last path's last sibling.
  EXPECT_THAT(report_on(window_),
              ContainsRegex("sound\nsector .* FAULTY: the path of node .*error: faulty"));
  window_.vanilla_proofs[0].resize(100);
  EXPECT_THAT(report_on(window_),
              ContainsRegex("FAULTY: vanilla_proofs.0.*FAULTY: the path of node"));
}

TEST_F(Inspection, BlamesNoSectorForARequestThatCannotBeRead) {
  window_.randomness.clear();
  window_.vanilla_proofs[1] = "x";
  EXPECT_THAT(report_on(window_),
              testing::ContainsRegex("not checked\nsector +unknown.*error: randomness"));
  EXPECT_THAT(report_on({.kind = ProofKind::kSnap}),
              testing::ContainsRegex("comm_r_old +.0 bytes.*error: "));
}

TEST(ProofTypes, AreReadAsNumbersNamesOrSizes) {
  for (const char* text : {"13", " 013", "32GiB", "32g", "stackeddrgwindow32gibv1_1",
                           "RegisteredPoStProof_StackedDrgWindow32GiBV1_1"}) {
    EXPECT_EQ(parse_proof_type(ProofKind::kWindow, text), 13) << text;
  }
  EXPECT_EQ(parse_proof_type(ProofKind::kWindow, "StackedDrgWindow32GiBV1"), 8);
  EXPECT_EQ(parse_proof_type(ProofKind::kSnap, "StackedDrg64GiBV1"), 4);
  EXPECT_EQ(parse_proof_type(ProofKind::kPorep, "StackedDrg32GiBV1_1_Feat_SyntheticPoRep"), 13);
  for (const char* text : {"", "-1", "StackedDrgWinning32GiBV1"}) {
    EXPECT_THAT([&] { parse_proof_type(ProofKind::kWindow, text); },
                FailsWith(ErrorCode::kInvalidInput, "such as StackedDrgWindow32GiBV1_1"));
  }
}

TEST(ProofTypes, AreWorkedOutFromTheVanillaProofs) {
  ThreadPool pool(2);
  for (const auto& [kind, number] : {std::pair(ProofKind::kWindow, 5),
                                     {ProofKind::kWindow, 10},
                                     {ProofKind::kWindow, 11},
                                     {ProofKind::kWinning, 1},
                                     {ProofKind::kSnap, 0}}) {
    Request request =
        make_sample(proof_type(kind, number).circuit, {.registered_proof = number}, pool);
    request.registered_proof = 99;
    EXPECT_EQ(infer_proof_type(request), number);
  }
  EXPECT_EQ(infer_proof_type({.kind = ProofKind::kWindow}), 13);
}

}  // namespace
}  // namespace cuzk
