#include "cuzk/processor.h"

#include "support/testing.h"

namespace cuzk {
namespace {

ErrorCode trouble_after(ErrorCode code, const std::string& message) {
  v1::AwaitProofResponse answer;
  answer.set_error_message(message);
  answer.set_error_kind(error_kind_of(Error(code, message)));
  return trouble_in(answer);
}

TEST(ProcessorRepeats, AJobThatADeviceFailedInWhateverWords) {
  EXPECT_EQ(trouble_after(ErrorCode::kDevice, "any words"), ErrorCode::kDevice);
}

TEST(ProcessorRepeats, AJobThatAStoppingDaemonDroppedButNotOneThatWasCancelled) {
  EXPECT_EQ(trouble_after(ErrorCode::kStopping, "cancelled at the end of daemon.shutdown_grace"),
            ErrorCode::kBusy);
  EXPECT_EQ(trouble_after(ErrorCode::kCancelled, "cancelled"), ErrorCode::kInvalidInput);
}

TEST(ProcessorRepeats, NoJobThatFailedForAnotherReason) {
  using enum ErrorCode;
  for (const ErrorCode code : {kInvalidInput, kKey, kIo, kOutOfMemory, kInternal}) {
    EXPECT_EQ(trouble_after(code, "shutdown_grace: a device is making errors"), kInvalidInput);
  }
}

TEST(ProcessorRepeats, NoJobWhoseAnswerLacksTheErrorsKind) {
  v1::AwaitProofResponse answer;
  answer.set_status(v1::AwaitProofResponse::FAILED);
  answer.set_error_message("the last device has left service: it stalled");
  EXPECT_EQ(trouble_in(answer), ErrorCode::kInvalidInput);
}

}  // namespace
}  // namespace cuzk
