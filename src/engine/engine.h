// Turns requests into verified proofs, on whatever backends it is given.
#pragma once

#include "base/clock.h"
#include "base/thread_pool.h"
#include "engine/events.h"
#include "engine/health.h"
#include "engine/jobs/admission.h"
#include "engine/keys/open_key.h"
#include "engine/limits.h"
#include "engine/status.h"

namespace cuzk {

// Any number of threads may call it at once, and only `drain`, `flush_events` and the destructor
// block.
//
// A Reply is called exactly once, with no lock held: on the calling thread before the call returns,
// or later on another thread. It must neither block nor throw, and it may call the engine. A stop
// token makes the reply come early, with kCancelled.
class Engine {
 public:
  // The backends start in the background, and jobs wait for them. The pool does the host's share
  // of the work. It and the clock must outlive the engine.
  Engine(KeyOptions keys, std::vector<std::unique_ptr<Backend>> backends, ThreadPool& pool,
         Subscriber subscriber, const EngineLimits& limits = {},
         const Clock& clock = Clock::real());
  Engine(const Engine&) = delete;
  Engine& operator=(const Engine&) = delete;
  // Cancels the jobs, answers every pending call, and waits for every task, even a stalled one.
  ~Engine();

  // Frontends ask it before they read a request, and hand its grant in with the submission. The
  // engine counts a submission that comes with an empty grant by itself.
  Admission& admission();

  // Both throw if the job is not taken: kBusy past the queue limit, and kStopping while draining.
  // Every later failure is in the JobResult, so the outcome of `prove` is always a value.
  Ticket submit(Submission submission, Admission::Grant grant = {});
  Ticket prove(Submission submission, Admission::Grant grant, const std::stop_token& stop,
               Reply<JobResult> reply);
  // Replies with the job's result, with nothing if the timeout passes first, or with kNotFound if
  // no job has that handle.
  void await(const std::string& handle, std::optional<Milliseconds> timeout,
             const std::stop_token& stop, Reply<std::optional<JobResult>> reply);
  // Ends the job at once with kCancelled. Returns false if no unfinished job has that handle.
  bool cancel(const std::string& handle);

  // Loads the key, and replies whether it was loaded already.
  void preload(CircuitId id, const std::stop_token& stop, Reply<bool> reply);
  // Unloads the key once its jobs are done. Replies with the bytes freed, or with nothing if the
  // key was not loaded.
  void evict(CircuitId id, const std::stop_token& stop, Reply<std::optional<uint64_t>> reply);
  // From now on, keeps loaded the WinningPoSt keys that are in the folder, and the listed keys.
  // Calls `on_ready` once each key has been tried or is found to be downloading, unless the engine
  // is destroyed first. The rules for a Reply hold for it too. With `warms_up` it proves a sample
  // with each WinningPoSt key. Call it once.
  void keep_loaded(const std::vector<CircuitId>& listed, bool warms_up,
                   const std::function<void()>& on_ready);
  // Replaces BoardLimits::jobs_of_a_kind, KeyOptions::required and the list of `keep_loaded`. No
  // job is ended and no key is unloaded for it.
  void reconfigure(size_t queue_limit, std::vector<CircuitId> required,
                   std::vector<CircuitId> preloaded);

  // From now on refuses, with kStopping, a PoSt that the CPU would need longer than this for.
  void expect_end_within(Milliseconds time);
  // From now on takes only jobs with a deadline.
  void begin_stopping();
  // Does that, and blocks until no job is left. Those still there after `grace` are cancelled with
  // kStopping. Once it returns, no job is taken at all.
  void drain(Milliseconds grace);

  // None of these three calls a card or reads the disk.
  Health health();
  EngineStatus status();
  JobCounts counts();

  // Blocks until the subscriber has had every event so far. Returns false at the timeout.
  bool flush_events(Milliseconds timeout = std::chrono::minutes(1));

 private:
  class Parts;
  std::unique_ptr<Parts> parts_;
};

}  // namespace cuzk
