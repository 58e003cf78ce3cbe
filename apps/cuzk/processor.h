// `cuzk processor`: damocles's child process, bound to a daemon's gRPC API and to the standard
// streams.
#pragma once

#include <optional>
#include <string>

#include "frontends/damocles/stage.h"
#include "frontends/grpc/messages.h"

namespace cuzk {

struct ProcessorFlags {
  std::string stage;
  std::string address;
  std::optional<std::string> read_timeout;  // It is a time such as "2m".
};

// Gives the code with which a ProofCall reports a job that did not complete.
// A job is sent again if the daemon dropped it in order to stop, or if a device failed it. After
// other trouble of its own, the daemon has tried a PoSt again by itself.
ErrorCode trouble_in(const v1::AwaitProofResponse& answer);

// Call it once. From then on the process ends when nobody reads its answers, and drops the log's
// lines when nobody reads those. Call flush_lines() before the process ends.
damocles::Streams standard_streams();

// Returns at the end of standard input.
void run_processor_command(const ProcessorFlags& flags);

}  // namespace cuzk
