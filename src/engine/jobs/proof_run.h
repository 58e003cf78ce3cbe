// One job on its way: request, statement, a witness for each partition, sums, verified proofs.
#pragma once

#include "base/thread_pool.h"
#include "engine/devices/dispatcher.h"
#include "engine/jobs/host_budget.h"
#include "engine/jobs/job_board.h"
#include "engine/keys/key_store.h"

namespace cuzk {

struct RunContext {
  std::span<const std::unique_ptr<Backend>> backends;
  ThreadPool& pool;
  KeyStore& keys;
  Dispatcher& dispatcher;
  HostBudget& budget;
  const Subscriber& subscriber;
  const Stopwatch& since_start;
  JobBoard* board;  // Null for a job that is not on it.
};

// Runs the job's host stages on the calling thread, and waits for the rest. Every failure is in
// the result; that of a stopped job has the code kCancelled.
JobResult run_proof(const RunContext& context, JobId id, Submission job,
                    const std::stop_token& stop);

}  // namespace cuzk
