#include "server/server.h"

#include <future>

#include "api/client.h"
#include "engine/engine.h"
#include "filecoin/sample.h"
#include "server/event_log.h"
#include "support/fake_backend.h"
#include "support/gate.h"
#include "support/testing.h"

namespace cuzk {
namespace {

using Answer = v1::AwaitProofResponse;
using testing::ElementsAre;
using testing::HasSubstr;

constexpr CircuitId kWindow{ProofKind::kWindow, SectorSize::k2KiB};

class Serving : public testing::Test {
 protected:
  Serving() { write_fake_key(folder_.path(), kWindow); }

  v1::SubmitProofRequest sample() { return to_message(make_sample(kWindow, {}, pool_)); }

  // The next job stays on the device until it is stopped.
  void stall_device() {
    behaviour_.on_quotient = [this](const std::stop_token& stop) {
      const std::stop_callback tell(stop, [this] { stopped_.open(); });
      stalled_.open();
      stopped_.wait();
    };
  }

  TempDir folder_;
  ThreadPool pool_{2};
  FakeBehaviour behaviour_;
  Gate stalled_;
  Gate stopped_;
  Subscriber on_event_ = log_event;
  Engine engine_{
      {folder_.path(), true}, fake_backends(behaviour_), pool_, [this](const Event& event) {
        on_event_(event);
      }};
  const Address address_{.socket = folder_ / "new folder/100%.sock"};
  std::optional<Server> server_{std::in_place, address_, engine_};
  const Client client_{address_};
};

TEST_F(Serving, TheAnswerBearsTheCallersIdOrElseTheJobs) {
  v1::SubmitProofRequest request = sample();
  EXPECT_EQ(client_.prove(request).job_id(), "1");
  request.set_request_id("mine");
  const Answer answer = client_.prove(request);
  EXPECT_EQ(answer.job_id(), "mine");
  EXPECT_EQ(answer.status(), Answer::COMPLETED);
  EXPECT_EQ(answer.proof().size(), 192);
}

TEST_F(Serving, PriorityDefaultsByKind) {
  std::vector<Priority> seen;
  on_event_ = [&](const Event& event) {
    if (const auto* accepted = std::get_if<JobAccepted>(&event)) {
      seen.push_back(accepted->job.priority);
    }
  };
  for (const auto& [kind, priority] : std::vector<std::pair<int, int>>{
           {1, 0}, {2, 0}, {3, 0}, {4, 0}, {4, 1}, {4, 2}, {4, 3}, {1, 4}, {4, 99}}) {
    v1::SubmitProofRequest request;
    request.set_proof_kind(static_cast<v1::ProofKind>(kind));
    request.set_priority(static_cast<v1::Priority>(priority));
    client_.prove(request);
  }
  using enum Priority;
  EXPECT_THAT(seen, ElementsAre(kNormal, kNormal, kHigh, kCritical, kLow, kNormal, kHigh, kCritical,
                                kNormal));
}

TEST_F(Serving, BadInputFailsItsJobAndABadKindItsCall) {
  v1::SubmitProofRequest request = sample();
  request.set_randomness("short");
  const Answer answer = client_.prove(request);
  EXPECT_EQ(answer.status(), Answer::FAILED);
  EXPECT_THAT(answer.error_message(), HasSubstr("randomness"));
  EXPECT_THAT([&] { client_.prove({}); },
              FailsWith(ErrorCode::kIo, "INVALID_ARGUMENT: proof_kind is 0"));
  EXPECT_EQ(client_.prove(sample()).status(), Answer::COMPLETED);
}

TEST_F(Serving, AMessageThatCannotBeParsedHarmsNoOther) {
  v1::SubmitProofRequest request = sample();
  request.set_request_id("not UTF-8: \xff");
  EXPECT_THAT([&] { client_.prove(request); },
              FailsWith(ErrorCode::kIo, "not a valid cuzk.v1.ProveRequest"));
  EXPECT_EQ(client_.prove(sample()).status(), Answer::COMPLETED);
}

TEST_F(Serving, AMessageMayHaveUpTo256MiB) {
  v1::SubmitProofRequest request;
  request.set_proof_kind(v1::WINNING_POST);
  request.set_randomness(std::string((256 << 20) - 100, 'x'));
  EXPECT_EQ(client_.prove(std::move(request)).status(), Answer::FAILED);
}

TEST_F(Serving, OddBytesStayTextInTheAnswerAndTheLog) {
  behaviour_.on_sums = [](size_t) { fail(ErrorCode::kDevice, "a\n\xff"); };
  v1::SubmitProofRequest request = sample();
  request.set_request_id("b\n\x1b" + std::string(1000, 'c'));
  testing::internal::CaptureStdout();
  EXPECT_EQ(client_.prove(request).error_message(), R"(a\x0a\xff)");
  const std::string log = testing::internal::GetCapturedStdout();
  EXPECT_THAT(log, HasSubstr(R"(a\x0a\xff)"));
  EXPECT_THAT(log, HasSubstr(R"(request_id="b\x0a\x1bccc)"));
  EXPECT_THAT(log, testing::Not(HasSubstr(std::string(100, 'c'))));
}

TEST_F(Serving, PreloadSaysWhetherTheKeyWasLoaded) {
  EXPECT_FALSE(client_.preload("wpost-2k").already_loaded());
  EXPECT_TRUE(client_.preload("wpost-2k").already_loaded());
  EXPECT_THAT([&] { client_.preload("wpost-8m"); }, FailsWith(ErrorCode::kIo, ".vk: No such file"));
  EXPECT_THAT([&] { client_.preload("wpost"); }, FailsWith(ErrorCode::kIo, "unknown circuit id"));
}

TEST_F(Serving, APassedDeadlineStopsTheJob) {
  client_.preload("wpost-2k");
  stall_device();
  const Client hurried(address_, std::chrono::seconds(3));
  EXPECT_THAT([&] { hurried.prove(sample()); }, FailsWith(ErrorCode::kIo, "DEADLINE_EXCEEDED"));
  EXPECT_NO_THROW(stopped_.wait());
}

TEST_F(Serving, StoppingTheServerStopsItsJobs) {
  stall_device();
  auto call = std::async(std::launch::async, [&] { return client_.prove(sample()); });
  stalled_.wait();
  server_.reset();
  EXPECT_NO_THROW(stopped_.wait());
  EXPECT_THROW(call.get(), Error);
}

TEST_F(Serving, AnAddressInUseIsNotTakenOver) {
  EXPECT_THAT([&] { Server(address_, engine_); }, FailsWith(ErrorCode::kIo, "in use"));
  EXPECT_FALSE(client_.preload("wpost-2k").already_loaded());

  const Server tcp(Address::parse("127.0.0.1:0"), engine_);
  EXPECT_THAT([&] { Server(tcp.address(), engine_); }, FailsWith(ErrorCode::kIo, "in use"));
  EXPECT_TRUE(Client(tcp.address()).preload("wpost-2k").already_loaded());

  write_file(folder_ / "file", "kept");
  EXPECT_THAT([&] { Server({.socket = folder_ / "file"}, engine_); },
              FailsWith(ErrorCode::kIo, "not a socket"));
}

}  // namespace
}  // namespace cuzk
