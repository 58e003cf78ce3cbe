// Fuzzes the PoRep reader. An input that starts with "W" is taken as the outer JSON wrapper,
// without that letter. Any other input is taken as the JSON inside the wrapper.
#include "filecoin/samples/sample.h"
#include "frontends/grpc/envelope.h"
#include "fuzz/statements.h"

namespace cuzk {
namespace {

Request sample(uint64_t seal) {
  return make_sample(proof_type(ProofKind::kPorep, seal).circuit, {.registered_proof = seal},
                     fuzz_pool());
}

Request request_from(std::string_view input) {
  // All samples made from the same seed have the same miner and sector number.
  static const Request model = sample(5);
  Request request{.sector_number = model.sector_number, .miner_id = model.miner_id};
  if (input.starts_with('W')) request.envelope = &kCurioEnvelope;
  request.phase1 = input.substr(input.starts_with('W') ? 1 : 0);
  return request;
}

}  // namespace

std::vector<std::string> fuzz_seeds() {
  std::vector<std::string> seeds = {R"(W{"SectorNum":1,"Phase1Out":"e30=","SectorSize":2048})"};
  for (const uint64_t seal : {0, 5, 10}) {
    const std::string whole = sample(seal).phase1;
    expect(read_and_check(request_from(whole)), "a seed is accepted");
    seeds.push_back(whole);
    // Another seed lacks the challenges, so that mutations also hit the few bytes around them.
    seeds.push_back(whole.substr(0, whole.find("[[") + 2) + "{},{}" +
                    whole.substr(whole.find(R"(]]},"comm_r")")));
  }
  return seeds;
}

void fuzz_one(std::string_view input) { read_and_check(request_from(input)); }

}  // namespace cuzk
