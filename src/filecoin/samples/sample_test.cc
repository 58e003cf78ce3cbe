// The tests in src/circuits check that the samples' paths hash to their roots.
#include "filecoin/samples/sample.h"

#include "filecoin/statement.h"
#include "support/refuses.h"

namespace cuzk {
namespace {

using enum ProofKind;
using enum SectorSize;

std::string contents(const Request& request) {
  std::string all = request.phase1;
  for (const std::string& element : request.vanilla_proofs) all += element;
  return all;
}

TEST(Sample, TheSeedDecidesTheBytesAndThePoolDoesNot) {
  ThreadPool one(1);
  ThreadPool three(3);
  for (const ProofKind kind : kProofKinds) {
    const CircuitId id = {kind, kind == kSnap ? k2KiB : k8MiB};
    const std::string first = contents(make_sample(id, {}, one));
    EXPECT_TRUE(contents(make_sample(id, {}, three)) == first);
    EXPECT_FALSE(contents(make_sample(id, {.seed = 2}, one)) == first);
  }
}

TEST(Sample, EachSealFamilyReadsBack) {
  ThreadPool pool(2);
  for (const uint64_t number : {0, 2, 5, 6, 10}) {
    const CircuitId id = proof_type(kPorep, number).circuit;
    const Statement statement =
        read_statement(make_sample(id, {.registered_proof = number}, pool), pool);
    EXPECT_EQ(statement.id, id);
    EXPECT_THAT(statement.notes, testing::IsEmpty());
  }
}

TEST(Sample, UnsuitableOptionsAreRefused) {
  ThreadPool pool(1);
  const auto making = [&](CircuitId id, const SampleOptions& options) {
    return [&pool, id, options] { make_sample(id, options, pool); };
  };
  EXPECT_THAT(making({kPorep, k2KiB}, {.registered_proof = 8}), Refuses("8 is for 32GiB"));
  EXPECT_THAT(making({kPorep, k32GiB}, {.registered_proof = 13}), Refuses("only at 2KiB and 8MiB"));
  EXPECT_THAT(making({kWindow, k2KiB}, {.sectors = 3}), Refuses("has 1 to 2, not 3"));
  EXPECT_THAT(making({kWindow, k2KiB}, {.sectors = 0}), Refuses("has 1 to 2, not 0"));
  EXPECT_THAT(making({kWinning, k2KiB}, {.partition_index = 1}), Refuses("only a WindowPoSt"));
}

}  // namespace
}  // namespace cuzk
