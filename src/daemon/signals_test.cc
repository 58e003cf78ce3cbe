#include "daemon/signals.h"

#include "support/testing.h"

namespace cuzk {
namespace {

TEST(SignalsDeathTest, AProcessThatCannotStopIsEnded) {
  const auto hang = [] {
    exit_after(Milliseconds(1), "it hangs");
    sleep_for(std::chrono::minutes(1), {});
  };
  EXPECT_EXIT(hang(), testing::ExitedWithCode(1), "exiting at once, since it hangs");
}

}  // namespace
}  // namespace cuzk
