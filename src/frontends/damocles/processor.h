// The child process that damocles starts for a stage. It takes one task from each line of its
// input, has a daemon prove it, and writes one line in answer. docs/venus.md describes its use.
#pragma once

#include <iosfwd>

#include "filecoin/request.h"
#include "sectors/side_by_side.h"

namespace cuzk::damocles {

// Asks a daemon for one proof and waits for its bytes. Many threads call it at once. It throws an
// Error with code kBusy if the daemon is absent, stopping or full, or if a device failed the job.
// The call is then repeated.
using ProveRequest = std::function<std::string(const std::string& request_id, const Request&)>;

struct ProcessorOptions {
  ProofKind kind = ProofKind::kPorep;
  ReadLimits reading;
  // Further lines stay in the pipe. A 32 GiB C2 holds about 150 MB here until it is answered.
  size_t tasks_at_once = 32;
  // This is over three times a 64 GiB C2, and the request still fits in a gRPC message.
  size_t longest_line = size_t{128} << 20;
  // A task keeps trying a daemon that does not take it for this long. By default a sealing task
  // never gives up, and a PoSt does once the chain can no longer use it.
  std::optional<Milliseconds> patience;
};

// Returns when the file descriptor `input` has ended and every task has been answered. From the end
// of the input on, no task waits for a daemon that does not take it.
void run_processor(const ProcessorOptions& options, const ProveRequest& prove, int input,
                   std::ostream& answers, std::ostream& log);

}  // namespace cuzk::damocles
