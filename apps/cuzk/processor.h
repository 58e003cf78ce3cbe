// `cuzk processor`: damocles's child process, bound to a daemon's gRPC API and to the standard
// streams.
#pragma once

#include <optional>
#include <string>

#include "frontends/grpc/messages.h"

namespace cuzk {

struct ProcessorFlags {
  std::string stage;
  std::string address;
  std::optional<std::string> read_timeout;  // It is a time such as "2m".
};

// A job is sent again if the daemon dropped it in order to stop, or if a device failed it. It is
// not sent again if its input is bad, an operator cancelled it, or the answer has no `error_kind`.
bool is_worth_repeating(const v1::AwaitProofResponse& answer);

// Returns at the end of standard input.
void run_processor_command(const ProcessorFlags& flags);

}  // namespace cuzk
