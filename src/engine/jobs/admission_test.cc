#include "engine/jobs/admission.h"

#include <map>

#include "support/testing.h"

namespace cuzk {
namespace {

using testing::ElementsAre;
using testing::Key;
using enum ProofKind;

class Admitting : public testing::Test {
 protected:
  static constexpr uint64_t kMegabyte = 1 << 20;

  void ask(int name, ProofKind kind, uint64_t megabytes, const std::stop_token& stop = {}) {
    admission_.ask(kind, megabytes * kMegabyte, stop, [=, this](Outcome<Admission::Grant> outcome) {
      if (outcome.error() != nullptr) return refused_.push_back(name);
      granted_[name] = std::move(outcome.value());
    });
  }
  void release(int name) { granted_.extract(name); }

  std::vector<int> refused_;
  std::map<int, Admission::Grant> granted_;
  Admission admission_{1000 * kMegabyte};  // Sealing requests may hold 250, and PoSts 500.
};

TEST_F(Admitting, SealingWaitsInOrderAndBothPostsPassIt) {
  for (int name = 1; name <= 4; ++name) ask(name, kPorep, 100);
  ask(5, kPorep, 1);
  for (int name = 6; name <= 9; ++name) ask(name, kWindow, 100);
  for (int name = 10; name <= 11; ++name) ask(name, kWinning, 1);
  EXPECT_THAT(granted_, ElementsAre(Key(1), Key(2), Key(6), Key(7), Key(8), Key(10), Key(11)));
  for (const int name : {6, 7, 8, 9, 1}) release(name);
  EXPECT_THAT(granted_, ElementsAre(Key(2), Key(3), Key(10), Key(11)));
  granted_[2].shrink_to(10 * kMegabyte);
  EXPECT_THAT(granted_, ElementsAre(Key(2), Key(3), Key(4), Key(5), Key(10), Key(11)));
  EXPECT_EQ(admission_.granted_bytes(), 213 * kMegabyte);
}

TEST_F(Admitting, WitnessesCountAndOneRequestOfEachKindPassesAFullBudget) {
  admission_.set_witness_bytes(1000 * kMegabyte);
  for (const int name : {1, 2}) ask(name, kPorep, 50);
  for (const int name : {3, 4}) ask(name, kSnap, 50);
  EXPECT_THAT(granted_, ElementsAre(Key(1), Key(3)));
  admission_.set_witness_bytes(600 * kMegabyte);
  EXPECT_THAT(granted_, ElementsAre(Key(1), Key(2), Key(3)));
}

TEST_F(Admitting, SmallPostsPassLargeOnesWithinAReserve) {
  for (const int name : {1, 2, 3}) ask(name, kWindow, 250);
  std::vector<Admission::Grant> small;
  const std::stop_source stop;
  for (int i = 0; i < 100; ++i) {
    admission_.ask(kWindow, kMegabyte / 4, stop.get_token(),
                   [&](Outcome<Admission::Grant> outcome) {
                     if (outcome.error() == nullptr) small.push_back(std::move(outcome.value()));
                   });
  }
  EXPECT_EQ(small.size(), 64);
  stop.request_stop();
  small.clear();
  release(1);
  EXPECT_THAT(granted_, ElementsAre(Key(2), Key(3)));
}

TEST_F(Admitting, AWithdrawnAskIsAnsweredOnceAndLetsTheNextOnePass) {
  const std::stop_source stop;
  ask(1, kPorep, 200, stop.get_token());
  ask(2, kPorep, 200, stop.get_token());
  ask(3, kPorep, 1);
  stop.request_stop();
  ask(4, kPorep, 1, stop.get_token());
  EXPECT_THAT(refused_, ElementsAre(2, 4));
  EXPECT_THAT(granted_, ElementsAre(Key(1), Key(3)));
  EXPECT_EQ(admission_.pending_asks(), 0);
}

TEST_F(Admitting, ALongQueueThatDropsItsGrantsNeedsNoDeepStack) {
  constexpr int kAsks = 50'000;
  ask(1, kPorep, 250);
  int answers = 0;
  for (int i = 0; i < kAsks; ++i)
    admission_.ask(kPorep, 250 * kMegabyte, {}, [&](auto) { ++answers; });
  release(1);
  EXPECT_EQ(answers, kAsks);
}

}  // namespace
}  // namespace cuzk
