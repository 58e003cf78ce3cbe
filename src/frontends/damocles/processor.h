// The child process that damocles starts for a proving stage. It has a daemon prove each task.
// docs/venus.md describes its use.
#pragma once

#include "base/clock.h"
#include "filecoin/request.h"
#include "frontends/damocles/stage.h"
#include "sectors/partition_reading.h"

namespace cuzk::damocles {

// Asks a daemon for one proof and waits for its bytes. It throws an Error with code kBusy if the
// daemon is absent, stopping or full, and with kDevice if a device failed the job. It is then
// called again.
using ProofCall = std::function<std::string()>;
// Turns a request into the call that sends it. Many threads call it at once.
using PrepareCall = std::function<ProofCall(const std::string& request_id, Request)>;

struct ProcessorOptions {
  ProofKind kind = ProofKind::kPorep;
  Milliseconds read_timeout = ReadLimits().per_sector;
  StageLimits limits;
  const Clock* clock = &Clock::real();  // It times the waits for the daemon.
};

// Returns when the input has ended and every task has been answered. From the end of the input on,
// no task waits for a daemon that does not take it.
void run_processor(const ProcessorOptions& options, const PrepareCall& prepare,
                   const Streams& streams);

}  // namespace cuzk::damocles
