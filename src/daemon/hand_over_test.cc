#include "daemon/hand_over.h"

#include <unistd.h>

#include <future>

#include "filecoin/published_keys.h"
#include "support/raw_fixture.h"

namespace cuzk {
namespace {

using std::chrono::seconds;

TEST_F(Serving, ServersThatHandOverOneSocketFailNoCall) {
  const Sockets kept = Sockets::bind({.host = "127.0.0.1"});
  const auto share = [&] {
    Sockets sockets{.address = kept.address};
    sockets.descriptors.emplace_back(dup(kept.descriptors[0].get()));
    return sockets;
  };
  const Client client(kept.address);
  std::atomic<bool> done = false;
  std::atomic<int> calls = 0;
  std::optional<Server> server(std::in_place, share(), Access{}, readiness_, observer_);
  const std::jthread callers([&] {
    ThreadPool(4).for_each(4, [&](size_t) {
      for (; !done; ++calls) EXPECT_NO_THROW(client.status());
    });
  });
  for (int restart = 0; restart < 5; ++restart) {
    for (const int seen = calls; calls < seen + 20;) std::this_thread::yield();
    hand_over(*server, std::chrono::minutes(1));
    server.emplace(share(), Access{}, readiness_, observer_);
  }
  done = true;
}

class HandingOver : public RawServing {
 protected:
  void hand_over() {
    handed_over_ =
        std::async(std::launch::async, [this] { cuzk::hand_over(*server_, seconds(80), clock_); });
  }
  bool is_handed_over_within(seconds time) const {
    return handed_over_.wait_for(time) == std::future_status::ready;
  }
  void TearDown() override {
    clock_.advance(seconds(80));
    handed_over_.wait();
  }

  // Keeps one sealing upload going for `time` after the hand-over has begun. Gives a sealing call
  // that came meanwhile.
  RawClient::Call& call_while_sealing_for(seconds time) {
    RawClient::Call& queued = raw_->start(kProvePath, porep_, 1000);
    raw_->settle();
    hand_over();
    // A sealing call is put off, where before it was read, once the hand-over has begun.
    RawClient::Call* late = nullptr;
    while (late == nullptr || late->sent > Http2Stream::kFirstWindow) {
      // An unfinished job would count as queued, and so change the estimate for one sealing call.
      if (late != nullptr) raw_->finish(*late);
      late = &raw_->start(kProvePath, porep_);
      raw_->settle();
    }
    for (seconds passed{}; passed < time; passed += seconds(5)) {
      raw_->go_on(queued, queued.sent + 1);
      pass(seconds(5));
    }
    for (const CircuitId id : {kWinning, kWindow}) {
      const std::string body = prove_body(post(id));
      EXPECT_EQ(job_status(raw_->start(kProvePath, body)), kJobCompleted);
    }
    EXPECT_FALSE(raw_->is_sent_away());
    EXPECT_FALSE(late->is_closed);
    raw_->go_on(queued);
    EXPECT_EQ(job_status(queued), kJobFailed);
    return *late;
  }

  const std::string porep_ = prove_body(junk(v1::POREP_SEAL_COMMIT, kLarge));
  std::future<void> handed_over_;
};

TEST_F(HandingOver, AfterAShortQueueTheSealingCallsThatCameMeanwhileAreServed) {
  EXPECT_EQ(job_status(call_while_sealing_for(seconds(5))), kJobFailed);
  EXPECT_TRUE(raw_->is_sent_away());
}

TEST_F(HandingOver, AfterALongQueueTheyAreRefusedOnlyOnceTheirClientIsSentAway) {
  expect_refusal(call_while_sealing_for(seconds(60)), GrpcCode::kUnavailable, "restarting");
  EXPECT_TRUE(raw_->is_sent_away());
}

TEST_F(HandingOver, SealingThatIsSlowerThanExpectedDoesNotKeepTheNextDaemonWaiting) {
  RawClient::Call& slow = raw_->start(kProvePath, porep_, 0);
  const std::string window = prove_body(post(kWindow));
  RawClient::Call& slow_post = raw_->start(kProvePath, window, 10);
  raw_->settle();
  hand_over();
  raw_->run_until([&] { return raw_->is_sent_away(); });
  raw_->go_on(slow, 1000);
  raw_->run_until([&] { return engine_.admission().granted_bytes() > 0; });
  pass(seconds(12));
  EXPECT_FALSE(slow.is_closed);
  pass(seconds(2));
  expect_refusal(slow, GrpcCode::kUnavailable, "restarting");
  raw_->go_on(slow_post);
  EXPECT_EQ(job_status(slow_post), kJobCompleted);
}

TEST_F(HandingOver, SendingAClientAwayDamagesNoResponseAndRefusesNoCallOnItsWay) {
  const std::string empty = with_prefix("");
  std::vector<RawClient::Call*> calls(300);
  for (auto*& call : calls) call = &raw_->start("/cuzk.v1.ProvingEngine/GetMetrics", empty);
  const std::string window = prove_body(post(kWindow));
  RawClient::Call& arriving = raw_->start(kProvePath, window, 10);
  raw_->run_until([&] { return arriving.sent > 0 && !calls[0]->response.empty(); });
  hand_over();
  raw_->run_until([&] { return raw_->is_sent_away(); });
  raw_->go_on(arriving);
  EXPECT_EQ(job_status(arriving), kJobCompleted);
  for (auto* call : calls) EXPECT_EQ(raw_->finish(*call).messages().size(), 1);
}

TEST_F(HandingOver, EndsAPreloadThatWouldKeepTheNextDaemonWaiting) {
  write_file(folder_ / (key_stem(kWindow) + ".params.aria2"), "");
  v1::PreloadSrsRequest request;
  request.set_circuit_id(name_of(kWindow));
  const std::string body = with_prefix(request.SerializeAsString());
  RawClient::Call& preload = raw_->start("/cuzk.v1.ProvingEngine/PreloadSRS", body);
  raw_->settle();
  hand_over();
  expect_refusal(preload, GrpcCode::kUnavailable, "stopping");
}

TEST_F(HandingOver, GoesOnServingWhileAPostWaitsForItsKey) {
  write_file(folder_ / (key_stem(kWindow) + ".params.aria2"), "");
  const std::string window = prove_body(post(kWindow));
  raw_->start(kProvePath, window);
  raw_->run_until([&] { return server_->unfinished().posts_without_a_key == 1; });
  hand_over();
  const std::string winning = prove_body(post(kWinning));
  EXPECT_EQ(job_status(raw_->start(kProvePath, winning)), kJobCompleted);
  pass(seconds(60));
  EXPECT_EQ(job_status(raw_->start(kProvePath, winning)), kJobCompleted);
  EXPECT_FALSE(raw_->is_sent_away());
}

TEST_F(HandingOver, NeitherASilentClientNorAWatchHoldsItUp) {
  const RawClient silent(address_.socket);
  raw_.emplace(address_.socket);
  const std::string empty = with_prefix("");
  RawClient::Call& watch = raw_->start("/grpc.health.v1.Health/Watch", empty);
  raw_->settle();
  hand_over();
  expect_refusal(watch, GrpcCode::kUnavailable, "stopping");
  raw_.reset();
  EXPECT_FALSE(is_handed_over_within(seconds(0)));
  clock_.advance(seconds(6));
  EXPECT_TRUE(is_handed_over_within(seconds(60)));
}

}  // namespace
}  // namespace cuzk
