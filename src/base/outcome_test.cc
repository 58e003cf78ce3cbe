#include "base/outcome.h"

#include "support/testing.h"

namespace cuzk {
namespace {

TEST(Replies, GiveTheirValueOrTheirErrorAndNeverBlockOnceTheyAreDropped) {
  EXPECT_EQ(wait_for_reply<int>([](const Reply<int>& reply) { reply(7); }), 7);
  const auto refuse = [](const Reply<int>& reply) { reply(Error(ErrorCode::kBusy, "not now")); };
  EXPECT_THAT([&] { wait_for_reply<int>(refuse); }, FailsWith(ErrorCode::kBusy, "not now"));
  EXPECT_THAT([] { wait_for_reply<int>([](const Reply<int>&) {}); },
              FailsWith(ErrorCode::kInternal, "dropped"));
}

}  // namespace
}  // namespace cuzk
