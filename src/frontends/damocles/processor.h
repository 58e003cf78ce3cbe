// The child process that damocles starts for a proving stage. It has a daemon prove each task.
// docs/venus.md describes its use.
#pragma once

#include "filecoin/request.h"
#include "frontends/damocles/stage.h"
#include "sectors/partition_reading.h"

namespace cuzk::damocles {

// Asks a daemon for one proof and waits for its bytes. Many threads call it at once. It throws an
// Error with code kBusy if the daemon is absent, stopping or full, or if a device failed the job.
// The call is then repeated.
using ProveRequest = std::function<std::string(const std::string& request_id, const Request&)>;

struct ProcessorOptions {
  ProofKind kind = ProofKind::kPorep;
  Milliseconds read_timeout = ReadLimits().per_sector;
  StageLimits limits;
  // A task keeps trying a daemon that does not take it for this long. By default a sealing task
  // never gives up, and a PoSt does once the chain can no longer use it.
  std::optional<Milliseconds> patience;
};

// Returns when the input has ended and every task has been answered. From the end of the input on,
// no task waits for a daemon that does not take it.
void run_processor(const ProcessorOptions& options, const ProveRequest& prove,
                   const Streams& streams);

}  // namespace cuzk::damocles
