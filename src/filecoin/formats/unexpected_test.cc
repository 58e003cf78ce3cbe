// Things that are sent by mistake in the place of a vanilla proof.
#include "filecoin/formats/base64.h"
#include "filecoin/samples/sample.h"
#include "filecoin/statement.h"
#include "support/random.h"
#include "support/testing.h"

namespace cuzk {
namespace {

class MistakenInput : public testing::Test {
 protected:
  Request sample(ProofKind kind) { return make_sample({kind, SectorSize::k2KiB}, {}, pool_); }

  // The message with which the request is refused.
  std::string refusal(const Request& request) {
    try {
      read_statement(request, pool_);
    } catch (const Error& error) {
      EXPECT_EQ(error.code(), ErrorCode::kInvalidInput);
      return error.what();
    }
    return "accepted";
  }

  // What may arrive in the place of `proof`, each with how the message shows its start.
  static std::vector<std::pair<std::string, std::string>> mistakes_for(const std::string& proof) {
    using namespace std::string_literals;
    const std::string hex = to_hex(as_bytes(proof));
    const std::string base64 = to_base64(as_bytes(proof));
    return {{"<!DOCTYPE html>\r\n<title>502 \xe2\x80\x94 Bad Gateway</title>", "<!DOCTYPE html>"},
            {"404 page not found\n", R"(404 page not found\x0a")"},
            {hex + "\n", hex.substr(0, 32) + '"'},
            {base64, base64.substr(0, 32) + '"'},
            {"\xff\xfe{\0\"\0"s, R"(\xff\xfe{\x00)"},
            {"\x1f\x8b\x08\0\0\0\0\0\0\x03"s + proof, R"(\x1f\x8b)"}};
  }

  const std::string advice_ =
      " (uncompressed, and not in hex, base64 or UTF-16): it starts with \"";
  ThreadPool pool_{2};
};

TEST_F(MistakenInput, AnElementIsDescribedAndBlamesNoSector) {
  for (const ProofKind kind : {ProofKind::kWindow, ProofKind::kWinning, ProofKind::kSnap}) {
    Request request = sample(kind);
    std::string& element = request.vanilla_proofs.back();
    auto mistakes = mistakes_for(element);
    mistakes.emplace_back("[\"" + to_base64(as_bytes(element)).substr(0, 999), R"([\x22)");
    for (const auto& [bytes, description] : mistakes) {
      element = bytes;
      EXPECT_THAT(refusal(request),
                  testing::StartsWith(concat("vanilla_proofs[", request.vanilla_proofs.size() - 1,
                                             "]: is not a binary vanilla proof for ", name_of(kind),
                                             advice_, description)));
    }
  }
}

TEST_F(MistakenInput, APorepInputIsDescribed) {
  Request request = sample(ProofKind::kPorep);
  const std::string good = request.phase1;
  for (const auto& [bytes, description] : mistakes_for(good)) {
    request.phase1 = bytes;
    EXPECT_THAT(refusal(request),
                testing::StartsWith("phase1: is not JSON" + advice_ + description));
  }
  request.phase1 = good.substr(0, 1000) + "\n";
  EXPECT_THAT(refusal(request), testing::EndsWith("it is cut short"));
}

TEST_F(MistakenInput, TextExplainsWhyPartitionsAreMissing) {
  const Request request{.kind = ProofKind::kSnap, .registered_proof = 3, .vanilla_proofs = {"[]"}};
  EXPECT_THAT(refusal(request), testing::HasSubstr(R"(it starts with "[]")"));
}

TEST_F(MistakenInput, OtherBytesBlameNoSectorEither) {
  Request request = sample(ProofKind::kWindow);
  const std::string good = request.vanilla_proofs[1];
  Random random(5);
  std::string noise(good.size(), '\0');
  for (char& byte : noise) byte = static_cast<char>(random());
  for (const std::string& bytes :
       {good.substr(0, 47), std::string(good.size(), '\0'), good.substr(8), noise}) {
    request.vanilla_proofs[1] = bytes;
    EXPECT_THAT(refusal(request),
                testing::StartsWith("vanilla_proofs[1]: is not a binary vanilla"));
  }
  request.vanilla_proofs[1] = "";
  EXPECT_EQ(refusal(request), "vanilla_proofs[1]: is empty");
}

TEST_F(MistakenInput, AnElementWithEitherCountStillNamesItsSector) {
  Request request = sample(ProofKind::kWinning);
  // The first bytes of this sector's number are those of a gzip file.
  const std::string good =
      concat(as_text(little_endian(uint64_t{559903})), request.vanilla_proofs[0].substr(8));
  for (const std::string& damaged : {good.substr(0, 48), std::string(good).replace(40, 1, "x"),
                                     std::string(good).replace(48, 1, "x")}) {
    request.vanilla_proofs[0] = damaged;
    EXPECT_THAT(refusal(request), testing::StartsWith("faulty sectors: [559903]"));
  }
}

}  // namespace
}  // namespace cuzk
