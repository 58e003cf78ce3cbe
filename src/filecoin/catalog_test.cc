#include "filecoin/catalog.h"

#include "base/file.h"
#include "filecoin/published_keys.h"
#include "support/refuses.h"

namespace cuzk {
namespace {

using enum ProofKind;
using enum SectorSize;
using testing::HasSubstr;

TEST(Catalog, NamesRoundTrip) {
  for (const PublishedKey& key : published_keys()) {
    EXPECT_EQ(parse_circuit_id(name_of(key.id)), key.id);
    EXPECT_EQ(parse_proof_kind(name_of(key.id.kind)), key.id.kind);
    EXPECT_EQ(parse_sector_size(name_of(key.id.size)), key.id.size);
    EXPECT_EQ(proof_type(key.id.kind, default_registered_proof(key.id)).circuit, key.id);
  }
  EXPECT_EQ(name_of(CircuitId{kWindow, k32GiB}), "wpost-32g");
  EXPECT_EQ(bytes_of(k64GiB), uint64_t{64} << 30);
  EXPECT_EQ(find_seal("StackedDrg32GiBV1_1_Feat_SyntheticPoRep"), 13);
}

TEST(Catalog, UnknownNamesAreQuotedAndTheKnownOnesListed) {
  EXPECT_THAT([] { parse_sector_size("1\n\xff"); },
              Refuses(R"("1\x0a\xff"; use one of 2KiB, 8MiB, 512MiB, 32GiB, 64GiB)"));
  EXPECT_THAT([] { parse_circuit_id(std::string(1000, 'x')); }, Refuses("x\"...; use one of"));
}

TEST(Catalog, EachKindHasItsOwnNumbers) {
  EXPECT_EQ(proof_type(kPorep, 3).family, ProofFamily::kV1);
  EXPECT_EQ(proof_type(kPorep, 14).family, ProofFamily::kSynthetic);
  EXPECT_EQ(proof_type(kWindow, 8).family, ProofFamily::kV1);
  EXPECT_EQ(proof_type(kWindow, 13).family, ProofFamily::kV1_1);
  EXPECT_THAT([] { proof_type(kPorep, 15); }, Refuses("non-interactive PoRep"));
  EXPECT_THAT([] { proof_type(kPorep, 20); }, Refuses("registered_proof: 20 is unknown"));
  EXPECT_THAT([] { proof_type(kWindow, 3); }, Refuses("3 is a WinningPoSt type"));
  EXPECT_THAT([] { proof_type(kWinning, 13); }, Refuses("13 is a WindowPoSt type"));
  EXPECT_THAT([] { proof_type(kSnap, 8); }, Refuses("SnapDeals takes 0 to 4"));
}

TEST(Catalog, TheSmallestSectorSelectsItsFirstH) {
  EXPECT_EQ(h_selector(shape_of({kSnap, k2KiB})), 1);
  EXPECT_EQ(h_selector(shape_of({kSnap, k8MiB})), 8);
}

TEST(PublishedKeys, NamesAndDigestsAreThoseOfTheManifest) {
  if (public_data().empty()) GTEST_SKIP() << "CUZK_TEST_DATA is not set";
  const std::string manifest = read_file(public_data() / "parameters.json");
  const auto entry = [&](const std::string& name) {
    const size_t start = manifest.find('"' + name + '"');
    return start == std::string::npos ? ""
                                      : manifest.substr(start, manifest.find('}', start) - start);
  };
  ASSERT_EQ(published_keys().size(), 20);
  for (const PublishedKey& key : published_keys()) {
    EXPECT_THAT(entry(key_stem(key.id) + ".vk"), HasSubstr(std::string(key.vk_digest)));
    EXPECT_THAT(entry(key_stem(key.id) + ".params"), HasSubstr(std::string(key.params_digest)));
  }
}

TEST(PublishedKeys, OtherBytesAreNotPublished) {
  EXPECT_EQ(key_digest(as_bytes("abc")), "ba80a53f981c4d0d6a2797b69f12f6e9");  // RFC 7693
  EXPECT_FALSE(is_published_vk({kPorep, k32GiB}, as_bytes("abc")));
  EXPECT_FALSE(is_any_published_vk(as_bytes("abc")));
}

TEST(Catalog, AKindAnswersToEveryNameThatItHas) {
  for (const ProofKind kind : kProofKinds) EXPECT_EQ(parse_proof_kind(api_name_of(kind)), kind);
  EXPECT_EQ(parse_proof_kind("WindowPoSt"), ProofKind::kWindow);
  EXPECT_EQ(parse_proof_kind("snap_prove"), ProofKind::kSnap);
  EXPECT_EQ(parse_proof_kind("POREP_SEAL_COMMIT"), ProofKind::kPorep);
  for (const char* name : {"32G", "32 GiB", "34359738368"}) {
    EXPECT_EQ(parse_sector_size(name), SectorSize::k32GiB);
  }
  EXPECT_EQ(name_of(parse_circuit_id("window-post-64GiB")), "wpost-64g");
  EXPECT_THAT([] { parse_proof_kind("post"); }, Refuses("use one of porep, snap, window, winning"));
  EXPECT_THAT([] { parse_circuit_id("32g"); }, Refuses("unknown circuit id"));
}

}  // namespace
}  // namespace cuzk
