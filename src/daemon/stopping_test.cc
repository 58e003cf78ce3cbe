#include "daemon/stopping.h"

#include <future>

#include "support/gate.h"
#include "support/raw_fixture.h"

namespace cuzk {
namespace {

// The daemon has begun to stop, and a Lotus miner has yet to hear of it.
class LeavingMiners : public RawServing {
 protected:
  // Sends sealing calls until one is no longer served, and returns that one.
  RawClient::Call& stop_and_send_sealing(bool hands_over) {
    stopped_ = std::async(std::launch::async, [this, hands_over] {
      stop_serving(*server_, engine_, {.grace = std::chrono::minutes(1), .hands_over = hands_over},
                   [this] { miners_know_.wait(); });
    });
    for (;;) {
      RawClient::Call& call = raw_->start(kProvePath, porep_);
      raw_->run_until([&] { return call.is_closed || server_->unfinished().put_off > 0; });
      if (!call.is_closed || call.code() != 0) return call;
    }
  }
  void expect_a_post_to_be_proved() {
    const std::string winning = prove_body(post(kWinning));
    EXPECT_EQ(job_status(raw_->start(kProvePath, winning)), kJobCompleted);
  }
  void TearDown() override {
    miners_know_.open();
    raw_.reset();
    stopped_.get();
  }

  const std::string porep_ = prove_body(junk(v1::POREP_SEAL_COMMIT, 10));
  Gate miners_know_;
  std::future<void> stopped_;
};

TEST_F(LeavingMiners, RefusesSealingMeanwhileAndProvesPoSts) {
  expect_refusal(stop_and_send_sealing(/*hands_over=*/false), GrpcCode::kUnavailable, "stopping");
  expect_a_post_to_be_proved();
}

TEST_F(LeavingMiners, PutsSealingOffMeanwhileIfAnotherDaemonFollows) {
  const RawClient::Call& late = stop_and_send_sealing(/*hands_over=*/true);
  expect_a_post_to_be_proved();
  EXPECT_FALSE(late.is_closed);
}

TEST_F(LeavingMiners, WaitsAfterwardsForAPostThatIsStillArriving) {
  const std::string window = prove_body(post(kWindow, kLarge));
  RawClient::Call& arriving = raw_->start(kProvePath, window, 3000);
  raw_->settle();
  stop_and_send_sealing(/*hands_over=*/false);
  miners_know_.open();
  EXPECT_EQ(stopped_.wait_for(std::chrono::milliseconds(300)), std::future_status::timeout);
  raw_->go_on(arriving);
  EXPECT_EQ(job_status(arriving), kJobCompleted);
}

}  // namespace
}  // namespace cuzk
