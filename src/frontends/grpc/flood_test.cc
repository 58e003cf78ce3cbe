// More calls, bytes and connections than the server has room for. benchmarks/floods measures them.
#include <future>

#include "support/raw_fixture.h"

namespace cuzk {
namespace {

using Flooding = RawServing;
using std::chrono::seconds;

size_t count_threads() {
  return std::distance(std::filesystem::directory_iterator("/proc/self/task"), {});
}

TEST_F(Flooding, PoRepsWaitInTheirCallerWhileBothPoStsPassOnTheSameConnection) {
  Admission::Grant full = fill_sealing_room();
  const std::string porep = prove_body(junk(v1::POREP_SEAL_COMMIT, kLarge));
  std::vector<RawClient::Call*> held(48);
  for (auto*& call : held) call = &raw_->start(kProvePath, porep);
  raw_->settle();
  EXPECT_EQ(engine_.admission().pending_asks(), held.size());

  const std::string winning = prove_body(post(kWinning, 170'000));
  const std::string window = prove_body(post(kWindow, 20 * kLarge));
  EXPECT_EQ(job_status(raw_->start(kProvePath, winning)), kJobCompleted);
  EXPECT_EQ(job_status(raw_->start(kProvePath, window)), kJobCompleted);
  pass(std::chrono::minutes(10));  // A call that we hold back is not a silent one.
  for (const auto* call : held) EXPECT_EQ(call->sent, Http2Stream::kFirstWindow);

  full = {};
  for (auto* call : held) EXPECT_EQ(job_status(*call), kJobFailed);
}

TEST_F(Flooding, BothPoStsAlsoPassHeldPoRepsOnAChannelOfGrpcsOwnClient) {
  const Client client(address_);
  const auto prove = [&](const std::string& encoded) {
    v1::SubmitProofRequest request;
    request.ParseFromString(encoded);
    return client.prove(request).status();
  };
  std::vector<std::future<v1::AwaitProofResponse::Status>> held(16);
  Admission::Grant full = fill_sealing_room();
  for (auto& call : held) {
    call = std::async(std::launch::async, prove, junk(v1::POREP_SEAL_COMMIT, 4 * kLarge));
  }
  raw_->run_until([&] { return engine_.admission().pending_asks() == held.size(); });
  EXPECT_EQ(prove(post(kWinning, 170'000)), kJobCompleted);
  EXPECT_EQ(prove(post(kWindow, 20 * kLarge)), kJobCompleted);
  EXPECT_EQ(engine_.admission().pending_asks(), held.size());
  full = {};
  for (auto& call : held) EXPECT_EQ(call.get(), kJobFailed);
}

TEST_F(Flooding, AKindThatComesLateOrNeverWaitsWithThePoRepsUnlessTheRequestIsSmall) {
  Admission::Grant full = fill_sealing_room();
  const auto padded = [](size_t bytes) { return sized_field(10, std::string(bytes, ' ')); };
  v1::SubmitProofRequest winning = to_message(make_sample(kWinning, {}, pool_));
  const std::string small = prove_body(padded(170'000) + winning.SerializeAsString());
  const std::string late = prove_body(padded(kLarge) + sample().SerializeAsString());
  const std::string never = prove_body(padded(kLarge));
  RawClient::Call& late_call = raw_->start(kProvePath, late);
  RawClient::Call& never_call = raw_->start(kProvePath, never);
  EXPECT_EQ(job_status(raw_->start(kProvePath, small)), kJobCompleted);
  EXPECT_EQ(engine_.admission().pending_asks(), 2);

  full = {};
  EXPECT_EQ(job_status(late_call), kJobCompleted);
  expect_refusal(never_call, GrpcCode::kInvalidArgument, "proof_kind is 0");
}

TEST_F(Flooding, ASilentUploadIsDroppedAfter30SecondsAndASlowOneFinishes) {
  const std::string body = prove_body(post(kWindow, kLarge));
  std::vector<RawClient::Call*> silent;
  for (const size_t stop_at : {size_t{0}, size_t{3}, size_t{100}, body.size() - 1}) {
    silent.push_back(&raw_->start(kProvePath, body, stop_at));
  }
  RawClient::Call& slow = raw_->start(kProvePath, body, 100);
  pass(seconds(29));
  EXPECT_EQ(raw_->open_calls(), 5);
  EXPECT_EQ(engine_.admission().granted_bytes(), 3 * (body.size() - 5));
  for (int step = 0; step < 10; ++step) {
    raw_->go_on(slow, slow.sent + 1);
    pass(seconds(step == 0 ? 2 : 29));
    EXPECT_EQ(raw_->open_calls(), 1);
  }
  for (auto* call : silent) expect_refusal(*call, GrpcCode::kDeadlineExceeded, "for 30 s");
  EXPECT_EQ(engine_.admission().granted_bytes(), body.size() - 5);
  raw_->go_on(slow);
  EXPECT_EQ(job_status(slow), kJobCompleted);
}

TEST_F(Flooding, StalledUploadsThatClaimToBeWinningPoStsDoNotDelayARealOne) {
  const Admission::Grant full = fill_sealing_room();
  const Admission::Grant shared = engine_.admission().take(ProofKind::kWindow, kBudget);
  const std::string small = prove_body(junk(v1::WINNING_POST, 250'000));
  const std::string large = prove_body(junk(v1::WINNING_POST, 20 * kLarge));
  raw_->start(kProvePath, large, 1000);
  for (int i = 0; i < 100; ++i) raw_->start(kProvePath, small, 1000);
  raw_->settle();
  const std::string real = prove_body(post(kWinning, 170'000));
  EXPECT_EQ(job_status(raw_->start(kProvePath, real)), kJobCompleted);
}

TEST_F(Flooding, StalledWindowPoStUploadsDoNotDelayASmallOne) {
  std::string body = prove_body(junk(v1::WINDOW_POST_PARTITION, kLarge));
  body.replace(1, 4, std::string("\x10\0\0\0", 4));  // It claims to have 256 MiB.
  for (int i = 0; i < 3; ++i) raw_->start(kProvePath, body, 1000);
  raw_->settle();
  EXPECT_EQ(engine_.admission().pending_asks(), 1);
  const std::string small = prove_body(post(kWindow));
  EXPECT_EQ(job_status(raw_->start(kProvePath, small)), kJobCompleted);
}

TEST_F(Flooding, StalledUploadsMakeWayForALargeWindowPoStAfterThreeSeconds) {
  std::string body = prove_body(junk(v1::WINDOW_POST_PARTITION, kLarge));
  body.replace(1, 4, std::string("\x10\0\0\0", 4));  // It claims to have 256 MiB.
  RawClient::Call& stalled = raw_->start(kProvePath, body, 1000);
  raw_->start(kProvePath, body, 1000);
  pass(seconds(10));
  EXPECT_EQ(raw_->open_calls(), 2) << "they are in nobody's way yet";
  const std::string large = prove_body(post(kWindow, kLarge));
  RawClient::Call& real = raw_->start(kProvePath, large);
  pass(seconds(3));
  EXPECT_EQ(job_status(real), kJobCompleted);
  expect_refusal(stalled, GrpcCode::kDeadlineExceeded, "for 13 s, and a PoSt needs its memory");
}

TEST_F(Flooding, CallsThatReadTheStateDoNotDelayAProofWhileTheyWaitForEvents) {
  Gate release;
  on_event_ = [&](const Event&) { release.wait(); };
  const std::string winning = prove_body(post(kWinning));
  EXPECT_EQ(job_status(raw_->start(kProvePath, winning)), kJobCompleted);
  const std::string empty = with_prefix("");
  for (const char* method : {"GetStatus", "GetMetrics", "GetHistory"}) {
    raw_->start(concat("/cuzk.v1.ProvingEngine/", method), empty);
  }
  raw_->settle();
  EXPECT_EQ(job_status(raw_->start(kProvePath, winning)), kJobCompleted);
  EXPECT_EQ(raw_->open_calls(), 3);
  release.open();
  raw_->run_until([&] { return raw_->open_calls() == 0; });
  engine_.flush_events();
}

// The fields that are proved come last, so a proof shows that every byte was read.
TEST_F(Flooding, AMessageMayHaveUpTo256MiB) {
  constexpr size_t kPrefix = 5;
  const std::string tail = prove_body(post(kWindow)).substr(kPrefix);
  std::string body("\0\x10\0\0\0\x7a", kPrefix + 1);  // The length, and an unknown field's tag.
  const size_t padding = (256 << 20) - 5 - tail.size();
  for (const int shift : {0, 7, 14}) body += static_cast<char>(padding >> shift | 0x80);
  body += static_cast<char>(padding >> 21);
  body.reserve(kPrefix + (256 << 20));
  body.append(padding, 0).append(tail);
  ASSERT_EQ(body.size(), kPrefix + (256 << 20));
  EXPECT_EQ(job_status(raw_->start(kProvePath, body)), kJobCompleted);
}

TEST_F(Flooding, ALongerMessageIsRefusedFromItsLengthAlone) {
  const std::string prefix("\0\x10\0\0\x01", 5);
  expect_refusal(raw_->start(kProvePath, prefix, prefix.size()), GrpcCode::kResourceExhausted,
                 "Received message larger than max (268435457 vs. 268435456)");
}

TEST_F(Flooding, ALongListIsRefusedByItsCountBeforeTheRestArrives) {
  for (const uint32_t number : {11, 10, 1, 15}) {  // A list, bytes, a string, and an unknown field.
    std::string fields = junk(v1::WINDOW_POST_PARTITION, 0);
    const std::string empty = sized_field(number, "");
    while (fields.size() < kLarge) fields += empty;
    const std::string body = prove_body(fields);
    expect_refusal(raw_->start(kProvePath, body, 30'000), GrpcCode::kInvalidArgument,
                   "more than 10000 fields");
  }
  EXPECT_EQ(engine_.admission().granted_bytes(), 0);
}

TEST_F(Flooding, WaitingCallsHoldNoThreadAndCancellingThemAllKeepsTheConnection) {
  const Admission::Grant full = fill_sealing_room();
  const std::string body = prove_body(junk(v1::POREP_SEAL_COMMIT, 10));
  raw_->settle();
  const size_t threads = count_threads();
  std::vector<RawClient::Call*> calls(1280);
  for (auto*& call : calls) call = &raw_->start(kProvePath, body);
  raw_->run_until([&] { return engine_.admission().pending_asks() == calls.size(); });
  EXPECT_LT(count_threads(), threads + 10);

  for (const auto* call : calls) raw_->cancel(*call);
  raw_->run_until([&] { return engine_.admission().pending_asks() == 0; });
  const std::string winning = prove_body(post(kWinning));
  EXPECT_EQ(job_status(raw_->start(kProvePath, winning)), kJobCompleted);
}

TEST_F(Flooding, AClientThatTakesNoAnswersIsNotHeardUntilItDoes) {
  const std::string empty = with_prefix("");
  constexpr size_t kMostCalls = 150'000;
  size_t made = 0;
  for (bool is_heard = true; is_heard && made < kMostCalls; made += 500) {
    // The calls' windows must not run out, and so they have no body.
    std::vector<RawClient::Call*> calls(500);
    for (auto*& call : calls) call = &raw_->start("/no.such.Service/Method", empty, 0);
    is_heard = raw_->send_without_reading();
    for (const auto* call : calls) raw_->cancel(*call);
  }
  EXPECT_LT(made, kMostCalls);
  const std::string winning = prove_body(post(kWinning));
  EXPECT_EQ(job_status(raw_->start(kProvePath, winning)), kJobCompleted);
}

// From version 1.67 on, nghttp2 by default closes a connection after 1,000 such frames.
TEST_F(Flooding, FramesThatWereOnTheirWayToRefusedCallsKeepTheConnection) {
  const std::string winning = prove_body(post(kWinning));
  RawClient::Call& refused = raw_->finish(raw_->start("/no.such.Service/Method", winning, 0));
  raw_->settle();
  for (int i = 0; i < 12'000; ++i) raw_->send_late_data(refused);
  EXPECT_EQ(job_status(raw_->start(kProvePath, winning)), kJobCompleted);
}

TEST_F(Flooding, PastTheLimitOnUngrantedBytesTheLongestSilentCallsMakeRoom) {
  restart({.ungranted_bytes = 10 * (Http2Stream::kFirstWindow + 5000)});
  const Admission::Grant full = fill_sealing_room();
  const std::string porep = prove_body(junk(v1::POREP_SEAL_COMMIT, kLarge));
  std::vector<RawClient::Call*> held(12);
  for (auto*& call : held) {
    call = &raw_->start(kProvePath, porep);
    raw_->settle();
  }
  EXPECT_EQ(raw_->open_calls(), 10);
  expect_refusal(*held[1], GrpcCode::kResourceExhausted, "too many calls");
  const std::string winning = prove_body(post(kWinning, 170'000));
  EXPECT_EQ(job_status(raw_->start(kProvePath, winning)), kJobCompleted);
}

TEST_F(Flooding, WatchesCountAgainstThatLimitAndGoBeforeNewerCalls) {
  constexpr size_t kNameBytes = 60'000;
  restart({.ungranted_bytes = 3 * (kNameBytes + 5000)});
  const std::string watch = with_prefix(sized_field(1, std::string(kNameBytes, 'x')));
  const auto start_watch = [&]() -> RawClient::Call& {
    RawClient::Call& call = raw_->start("/grpc.health.v1.Health/Watch", watch);
    raw_->run_until([&] { return !call.messages().empty(); });
    return call;
  };
  const RawClient::Call& oldest = start_watch();
  start_watch();
  Admission::Grant full = fill_sealing_room();
  const std::string porep = prove_body(junk(v1::POREP_SEAL_COMMIT, kNameBytes));
  RawClient::Call& held = raw_->start(kProvePath, porep);
  pass(seconds(1));  // The watches look for a change meanwhile.
  EXPECT_EQ(raw_->open_calls(), 3);
  start_watch();
  raw_->settle();
  EXPECT_TRUE(oldest.is_closed);
  EXPECT_EQ(raw_->open_calls(), 3);
  full = {};
  EXPECT_EQ(job_status(held), kJobFailed);
}

TEST_F(Flooding, CallsThatWaitForAResultOrAKeyCountTooButACallWithAJobDoesNot) {
  restart({.ungranted_bytes = 10 * 5000});
  Gate may_load;
  behaviour_.on_load = [&](const std::stop_token&) { may_load.wait(); };
  v1::SubmitProofRequest job = sample();
  job.set_request_id("job");
  const std::string prove = prove_body(job.SerializeAsString());
  RawClient::Call& proving = raw_->start(kProvePath, prove);
  raw_->run_until([&] { return !engine_.counts().unfinished.empty(); });

  const std::string await = with_prefix(sized_field(1, "job"));
  const std::string preload = with_prefix(sized_field(1, name_of(kWindow)));
  for (const auto& [method, body] : {std::pair("AwaitProof", &await), {"PreloadSRS", &preload}}) {
    std::vector<RawClient::Call*> calls(20);
    for (auto*& call : calls) {
      call = &raw_->start(concat("/cuzk.v1.ProvingEngine/", method), *body);
      raw_->settle();
    }
    EXPECT_EQ(calls.front()->code(), static_cast<int>(GrpcCode::kResourceExhausted)) << method;
    EXPECT_FALSE(calls.back()->is_closed) << method;
  }
  may_load.open();
  EXPECT_EQ(job_status(proving), kJobCompleted);
}

// Like gRPC's own clients, these send a request only once they have heard from the server.
TEST_F(Flooding, CallersThatWaitForAConnectionAreServedInTurn) {
  restart({.connections = 1});
  const Admission::Grant full = fill_sealing_room();
  const std::string porep = prove_body(junk(v1::POREP_SEAL_COMMIT, 10));
  raw_->start(kProvePath, porep);
  raw_->settle();
  std::list<RawClient> waiters;
  for (int i = 0; i < 3; ++i) waiters.emplace_back(address_.socket);
  raw_.reset();
  const std::string empty = with_prefix("");
  for (RawClient& waiter : waiters) {
    waiter.settle();
    clock_.advance(Milliseconds(900));
    waiter.settle();
    EXPECT_EQ(waiter.finish(waiter.start("/cuzk.v1.ProvingEngine/GetMetrics", empty)).code(), 0);
  }
}

TEST_F(Flooding, AConnectionThatSendsNoRequestSoonMakesRoom) {
  restart({.connections = 1});
  raw_->settle();
  const Descriptor silent = connect_to(address_.socket);
  RawClient caller(address_.socket);
  clock_.advance(seconds(1));
  raw_->run_until([&] { return raw_->has_ended(); });

  char greeting = 0;
  ASSERT_EQ(recv(silent.get(), &greeting, 1, 0), 1);
  clock_.advance(Milliseconds(100));
  EXPECT_NO_THROW(caller.settle());
}

TEST_F(Flooding, TheLongestIdleConnectionMakesRoomButNeverOneWithACallInFlight) {
  restart({.connections = 3});
  Admission::Grant full = fill_sealing_room();
  const std::string porep = prove_body(junk(v1::POREP_SEAL_COMMIT, 10));
  RawClient::Call& oldest = raw_->start(kProvePath, porep);
  raw_->settle();
  const std::string metrics = with_prefix("");
  const auto call_once = [&](RawClient& client) {
    EXPECT_EQ(client.finish(client.start("/cuzk.v1.ProvingEngine/GetMetrics", metrics)).code(), 0);
    pass(std::chrono::hours(1));
  };
  RawClient first(address_.socket);
  call_once(first);
  RawClient second(address_.socket);
  call_once(second);
  call_once(first);
  RawClient third(address_.socket);
  call_once(third);
  second.run_until([&] { return second.has_ended(); });
  EXPECT_TRUE(second.is_sent_away());

  // With every connection in use, a new one waits.
  RawClient::Call& last = third.start(kProvePath, porep);
  first.start(kProvePath, porep);
  for (RawClient* client : {&first, &third}) client->settle();
  RawClient fourth(address_.socket);
  third.cancel(last);
  third.finish(last);
  call_once(fourth);
  EXPECT_NO_THROW(first.settle());
  full = {};
  EXPECT_EQ(job_status(oldest), kJobFailed);
}

}  // namespace
}  // namespace cuzk
