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

  // What may arrive in the place of `proof`, each with the words that must describe it.
  static std::vector<std::pair<std::string, std::string>> mistakes_for(const std::string& proof) {
    using namespace std::string_literals;
    const std::string hex = to_hex(as_bytes(proof));
    const std::string base64 = to_base64(as_bytes(proof));
    return {
        {"<!DOCTYPE html>\r\n<title>502 \xe2\x80\x94 Bad Gateway</title>", "an HTML or XML page"},
        {"\xef\xbb\xbf\n <html>", R"(an HTML or XML page (it starts with "<html>"))"},
        {"404 page not found\n", R"(plain text (it starts with "404 page not found\x0a"))"},
        {hex + "\n", "hex text"},
        {"0x" + hex, "hex text"},
        {base64, "base64 text"},
        {base64.substr(0, 76) + "\r\n" + base64.substr(76), "base64 text"},
        {"\xff\xfe{\0\"\0"s, "UTF-16 text"},
        {"\x1f\x8b\x08\0\0\0\0\0\0\x03"s + proof, "compressed with gzip"},
        {"\x28\xb5\x2f\xfd\x04\x58\0"s + proof, "compressed with zstd"},
        {"\xfd\x37zXZ\0"s + proof, "compressed with xz"},
        {"\x04\x22\x4d\x18"s + proof, "compressed with lz4"},
        {"BZh91AY&SY\x01"s + proof, "compressed with bzip2"},
        {"PK\x03\x04"s + proof, "compressed with zip"}};
  }

  ThreadPool pool_{2};
};

TEST_F(MistakenInput, AnElementIsDescribedAndBlamesNoSector) {
  for (const ProofKind kind : {ProofKind::kWindow, ProofKind::kWinning, ProofKind::kSnap}) {
    Request request = sample(kind);
    std::string& element = request.vanilla_proofs.back();
    auto mistakes = mistakes_for(element);
    mistakes.emplace_back("[\"" + to_base64(as_bytes(element)).substr(0, 999), "JSON (it starts");
    for (const auto& [bytes, description] : mistakes) {
      element = bytes;
      EXPECT_THAT(refusal(request), testing::StartsWith(concat(
                                        "vanilla_proofs[", request.vanilla_proofs.size() - 1,
                                        "]: is not a binary vanilla proof: it is ", description)));
    }
  }
}

TEST_F(MistakenInput, APorepInputIsDescribed) {
  Request request = sample(ProofKind::kPorep);
  const std::string good = request.vanilla_proof;
  for (const auto& [bytes, description] : mistakes_for(good)) {
    request.vanilla_proof = bytes;
    EXPECT_THAT(refusal(request),
                testing::StartsWith("vanilla_proof: is not JSON: it is " + description));
    request.vanilla_proof =
        concat(R"({"SectorNum":1,"SectorSize":2,"Phase1Out":")", to_base64(as_bytes(bytes)), "\"}");
    EXPECT_THAT(refusal(request),
                testing::StartsWith("vanilla_proof.Phase1Out: is not JSON: it is " + description));
  }
  request.vanilla_proof = good.substr(0, 1000) + "\n";
  EXPECT_THAT(refusal(request), testing::EndsWith("it is cut short"));
}

TEST_F(MistakenInput, TextExplainsWhyPartitionsAreMissing) {
  const Request request{.kind = ProofKind::kSnap, .registered_proof = 3, .vanilla_proofs = {"[]"}};
  EXPECT_THAT(refusal(request), testing::HasSubstr("it is JSON"));
}

TEST_F(MistakenInput, OtherBytesBlameNoSectorEither) {
  Request request = sample(ProofKind::kWindow);
  const std::string good = request.vanilla_proofs[1];
  Random random(5);
  std::string noise(good.size(), '\0');
  for (char& byte : noise) byte = static_cast<char>(random());
  for (const auto& [bytes, message] : std::vector<std::pair<std::string, std::string>>{
           {"", "vanilla_proofs[1]: is empty"},
           {good.substr(0, 47), "vanilla_proofs[1].sector_id: is cut short after 47 bytes"},
           {std::string(good.size(), '\0'), "vanilla_proofs[1]: is not a PoSt vanilla proof: all"},
           {good.substr(8), "vanilla_proofs[1]: is not a PoSt vanilla proof: it lacks"},
           {noise, "vanilla_proofs[1]: is not a PoSt vanilla proof: it lacks"}}) {
    request.vanilla_proofs[1] = bytes;
    EXPECT_THAT(refusal(request), testing::StartsWith(message));
  }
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
