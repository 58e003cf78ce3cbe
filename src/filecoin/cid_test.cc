#include "filecoin/cid.h"

#include "filecoin/samples/sample_tree.h"
#include "support/refuses.h"

namespace cuzk {
namespace {

// The chain's comm_d of an empty 32 GiB sector, and the comm_r of some sealed sector.
constexpr std::string_view kDataCid =
    "baga6ea4seaqao7s73y24kcutaosvacpdjgfe5pw76ooefnyqw4ynr3d2y6x2mpq";
constexpr std::string_view kReplicaCid =
    "bagboea4b5abcbx3jccdohrttzfneleehcpkmle4oltwuh4q3rcf5tpdodaoj6mtl";

TEST(Cid, TheDataCidOfAnEmptySectorIsTheRootOfATreeOfZeros) {
  ThreadPool pool(1);
  const SampleTree zeros = SampleTree::repeating_data({ProofKind::kSnap, SectorSize::k32GiB},
                                                      std::vector<Fr>(SampleTree::kPeriod), pool);
  EXPECT_EQ(parse_cid(kDataCid, Commitment::kData, "d"), to_bytes(zeros.root()));
}

TEST(Cid, AReplicaCidGivesItsLast32Bytes) {
  EXPECT_EQ(to_hex(parse_cid(kReplicaCid, Commitment::kReplica, "r")),
            "df691086e3c673c95a45908713d4c5938e5ced43f21b888bd9bc6e181c9f326b");
}

TEST(Cid, EveryCommitmentReadsBack) {
  SampleRandom random(1, 0);
  for (int i = 0; i < 100; ++i) {
    const Bytes32 commitment = random.bytes();
    for (const Commitment kind : {Commitment::kData, Commitment::kReplica}) {
      EXPECT_EQ(parse_cid(to_cid(commitment, kind), kind, "cid"), commitment);
    }
  }
}

TEST(Cid, OtherTextIsRefused) {
  const auto parsing = [](std::string_view text) {
    return [copy = std::string(text)] { parse_cid(copy, Commitment::kData, "comm_d"); };
  };
  const std::string_view all_but_last = kDataCid.substr(0, kDataCid.size() - 1);
  EXPECT_THAT(parsing(kReplicaCid), Refuses("comm_d: is the CID of a replica commitment"));
  for (const std::string& text :
       {std::string(), std::string(all_but_last), concat(all_but_last, "r"),
        concat(all_but_last, "1"), concat(kDataCid, "a"), concat("z", kDataCid.substr(1))}) {
    EXPECT_THAT(parsing(text), Refuses("is not the CID of a data commitment")) << text;
  }
}

}  // namespace
}  // namespace cuzk
