// Turns requests into verified proofs, on whatever backends it is given.
#pragma once

#include <atomic>

#include "base/thread_pool.h"
#include "engine/dispatcher.h"
#include "engine/key_store.h"

namespace cuzk {

// Any number of threads may call it at once. Every call must return before it is destroyed.
class Engine {
 public:
  // The pool does the host's share of the work, and must outlive the engine.
  Engine(KeyOptions keys, std::vector<std::unique_ptr<Backend>> backends, ThreadPool& pool,
         Subscriber subscriber);

  // Runs the job's host stages on the calling thread, and waits for the rest. Every failure is in
  // the result; that of a stopped job has the code kCancelled.
  JobResult prove(Job job, const std::stop_token& stop = {});

  // Loads a key ahead of its jobs, and says whether it was loaded already.
  bool preload(CircuitId id, const std::stop_token& stop = {});

 private:
  class Run;

  std::vector<std::unique_ptr<Backend>> backends_;
  ThreadPool& pool_;
  Subscriber subscriber_;
  KeyStore keys_;
  Dispatcher dispatcher_;
  std::atomic<JobId> last_id_ = 0;
};

}  // namespace cuzk
