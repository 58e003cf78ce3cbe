// Everything that the Lotus worker parses: calls, responses, records and a miner's address.
#include "filecoin/cid.h"
#include "filecoin/samples/sample.h"
#include "frontends/lotus/call_store.h"
#include "frontends/lotus/settings.h"
#include "frontends/lotus/vanilla_check.h"
#include "fuzz/target.h"

namespace cuzk {
namespace {

constexpr CircuitId kFuzzedPost{ProofKind::kWindow, SectorSize::k2KiB};

void fuzz_call(std::string_view input) {
  const std::optional<lotus::SealingStart> start = lotus::read_sealing_start(input);
  std::optional<lotus::RpcRequest> call;
  if (!accepts(ErrorCode::kInvalidInput, [&] { call.emplace(input); })) return;
  accepts(ErrorCode::kInvalidInput, [&] {
    const Request request = lotus::read_sealing_call(*call);
    expect(!start || start->sector == lotus::SectorId{request.miner_id, request.sector_number},
           "the start of a call names the same sector as the whole");
  });
  for (const ProofKind kind : {ProofKind::kWindow, ProofKind::kWinning}) {
    accepts(ErrorCode::kInvalidInput, [&] { lotus::read_post_call(kind, *call); });
  }
}

// The sector is taken from the element, so that the checks after the first are reached.
void fuzz_vanilla_proof(std::string_view input) {
  if (input.size() < 40) return;
  lotus::SectorChallenge sector{.number = load_little_endian<uint64_t>(as_bytes(input).data()),
                                .leaves = std::vector<uint64_t>(10)};
  std::ranges::copy(as_bytes(input).subspan(8, 32), sector.comm_r.begin());
  accepts(ErrorCode::kInvalidInput,
          [&] { lotus::check_vanilla_proof(input, kFuzzedPost, sector); });
}

}  // namespace

std::vector<std::string> fuzz_seeds() {
  const auto cid = [](Commitment kind) { return R"({"/":")" + to_cid({1}, kind) + "\"}"; };
  const std::string replica = cid(Commitment::kReplica);
  const std::string sector = R"({"ID":{"Miner":1000,"Number":7},"ProofType":8},)";
  ThreadPool pool(1);
  return {
      lotus::rpc_call("SealCommit2", {sector + R"("e30=")"}),
      lotus::rpc_call("ProveReplicaUpdate2", {concat(sector, replica, ',', replica, ',',
                                                     cid(Commitment::kData), R"(,["AA=="])")}),
      lotus::rpc_call("GenerateWindowPoSt",
                      {concat(R"(10,1000,[{"SealProof":5,"SectorNumber":7,"SealedCID":)", replica,
                              R"(,"Challenge":[0,1,2,3,4,5,6,7,8,9],"Update":false}],0,"AA==")")}),
      lotus::rpc_error("1", "no"),
      R"({"version":1,"miner":"m","received_ms":1,"crashes":0,"proof":"AA==","error":null})",
      "MINER_API_INFO=a.b:/ip6/::1/tcp/2345/http",
      "a.b:ws://host:1/rpc/v0",
      make_sample(kFuzzedPost, {}, pool).vanilla_proofs[0]};
}

void fuzz_one(std::string_view input) {
  fuzz_call(input);
  fuzz_vanilla_proof(input);
  accepts(ErrorCode::kInvalidInput, [&] { lotus::read_rpc_response(input, [](const auto&) {}); });
  accepts(ErrorCode::kInvalidInput, [&] {
    for (const lotus::MinerAddress& address : lotus::MinerAddress::parse(input)) {
      expect_fit_for_a_log(address.url.text());
      expect(Url::parse(address.url.text()) == address.url, "a URL round-trips");
    }
  });
  lotus::StoredCall call;
  accepts(ErrorCode::kInvalidInput, [&] { lotus::read_record(input, call); });
}

}  // namespace cuzk
