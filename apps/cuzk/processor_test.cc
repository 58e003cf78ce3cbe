#include "cuzk/processor.h"

#include "support/testing.h"

namespace cuzk {
namespace {

bool is_repeated_after(ErrorCode code, const std::string& message) {
  v1::AwaitProofResponse answer;
  answer.set_error_message(message);
  answer.set_error_kind(error_kind_of(Error(code, message)));
  return is_worth_repeating(answer);
}

TEST(ProcessorRepeats, AJobThatADeviceFailedInWhateverWords) {
  EXPECT_TRUE(is_repeated_after(ErrorCode::kDevice, "any words"));
}

TEST(ProcessorRepeats, AJobThatAStoppingDaemonDroppedButNotOneThatWasCancelled) {
  EXPECT_TRUE(
      is_repeated_after(ErrorCode::kStopping, "cancelled at the end of daemon.shutdown_grace"));
  EXPECT_FALSE(is_repeated_after(ErrorCode::kCancelled, "cancelled"));
}

TEST(ProcessorRepeats, NoJobThatFailedForAnotherReason) {
  using enum ErrorCode;
  for (const ErrorCode code : {kInvalidInput, kKey, kIo, kOutOfMemory, kInternal}) {
    EXPECT_FALSE(is_repeated_after(code, "shutdown_grace: a device is making errors"));
  }
}

TEST(ProcessorRepeats, NoJobWhoseAnswerLacksTheErrorsKind) {
  v1::AwaitProofResponse answer;
  answer.set_status(v1::AwaitProofResponse::FAILED);
  answer.set_error_message("the last device has left service: it stalled");
  EXPECT_FALSE(is_worth_repeating(answer));
}

}  // namespace
}  // namespace cuzk
