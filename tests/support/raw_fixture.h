// A server on a clock that the test moves, with a client that the test steers byte by byte.
#pragma once

#include "support/manual_clock.h"
#include "support/raw_client.h"
#include "support/serving_fixture.h"

namespace cuzk {

class RawServing : public ServerFixture {
 protected:
  static constexpr CircuitId kWinning{ProofKind::kWinning, SectorSize::k2KiB};
  static constexpr uint64_t kBudget = 1 << 30;
  static constexpr size_t kLarge = 1 << 20;  // Too much to be read without a grant.

  RawServing() : ServerFixture({.host_bytes = kBudget}) {
    write_fake_key(folder_.path(), kWinning);
    restart({});
  }
  ~RawServing() override {
    raw_.reset();
    server_.reset();
  }

  void restart(const ServerLimits& limits) {
    raw_.reset();
    server_.reset();
    server_.emplace(Sockets::bind(address_), Access{}, readiness_, observer_, limits, clock_);
    raw_.emplace(address_.socket);
  }

  // Takes all the room that sealing requests have, as a long queue of them would.
  Admission::Grant fill_sealing_room() {
    const uint64_t room = class_of(ProofKind::kPorep).request_limit(kBudget);
    return engine_.admission().take(ProofKind::kPorep, room);
  }

  // An encoded request that can be proved. It is padded in `vanilla_proof`, which a PoSt ignores.
  std::string post(CircuitId id, size_t padding = 0) {
    v1::SubmitProofRequest request = to_message(make_sample(id, {}, pool_));
    request.set_vanilla_proof(std::string(padding, ' '));
    return request.SerializeAsString();
  }

  // An encoded request whose job is accepted, and fails once it is read.
  static std::string junk(v1::ProofKind kind, size_t bytes) {
    v1::SubmitProofRequest request;
    request.set_proof_kind(kind);
    request.set_vanilla_proof(std::string(bytes, 'x'));
    return request.SerializeAsString();
  }

  // Finishes a Prove call, which must not fail as a call, and gives its job's status.
  v1::AwaitProofResponse::Status job_status(RawClient::Call& call) {
    EXPECT_EQ(raw_->finish(call).code(), 0) << call.why();
    v1::ProveResponse response;
    EXPECT_TRUE(response.ParseFromString(call.messages().at(0)));
    return response.result().status();
  }

  void expect_refusal(RawClient::Call& call, GrpcCode code, const std::string& why) {
    EXPECT_EQ(raw_->finish(call).code(), static_cast<int>(code));
    EXPECT_THAT(call.why(), testing::HasSubstr(why));
  }

  // Moves the clock, between two moments at which the server has nothing left to do.
  void pass(Milliseconds time) {
    raw_->settle();
    clock_.advance(time);
    raw_->settle();
  }

  ManualClock clock_;
  std::optional<RawClient> raw_;
};

inline constexpr auto kJobCompleted = v1::AwaitProofResponse::COMPLETED;
inline constexpr auto kJobFailed = v1::AwaitProofResponse::FAILED;

}  // namespace cuzk
