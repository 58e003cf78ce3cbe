// Turns requests into verified proofs, on whatever backends it is given.
#pragma once

#include "base/clock.h"
#include "engine/health.h"
#include "engine/jobs/admission.h"
#include "engine/jobs/job_board.h"
#include "engine/jobs/proof_run.h"

namespace cuzk {

struct EngineLimits {
  BoardLimits board;
  uint64_t host_bytes = UINT64_MAX;
  Milliseconds stall{};  // For one task on a device; zero means no limit.
};

struct EngineStatus {
  struct Device {
    DeviceReport report;
    std::string name;
    std::optional<Ticket> job;
    size_t index = 0;  // Among the engine's backends.
  };

  std::vector<Device> devices;  // Those in service.
  std::vector<KeyStatus> keys;
  JobCounts jobs;
  Milliseconds uptime{};
  // Of the host budget, with the devices' pinned memory.
  uint64_t host_bytes = 0;
  uint64_t host_limit = 0;
};

// Any number of threads may call it at once, and only `drain` and the destructor block.
//
// A Reply is called exactly once, with no lock held: on the calling thread before the call returns,
// or later on another thread. It must neither block nor throw, and it may call the engine. A stop
// token makes the reply come early, with kCancelled.
class Engine {
 public:
  // Starts the backends; one that is full is tried again meanwhile. The pool does the host's share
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
  Admission& admission() { return admission_; }

  // Both throw if the job is not taken: kBusy past the queue limit, and kStopping while draining.
  // Every later failure is in the JobResult, so the outcome of `prove` is always a value.
  Ticket submit(Submission submission, Admission::Grant grant = {});
  Ticket prove(Submission submission, Admission::Grant grant, const std::stop_token& stop,
               Reply<JobResult> reply);
  // Gives nothing if the time passes first, and kNotFound if there is no such job.
  void await(const std::string& handle, std::optional<Milliseconds> timeout,
             const std::stop_token& stop, Reply<std::optional<JobResult>> reply);
  // Whether there was an unfinished job to stop.
  bool cancel(const std::string& handle) { return board_.cancel(handle); }

  // Gives whether the key was loaded already.
  void preload(CircuitId id, const std::stop_token& stop, Reply<bool> reply);
  // Unloads the key once its jobs are done. Gives the bytes freed, or nothing if it was not loaded.
  void evict(CircuitId id, const std::stop_token& stop, Reply<std::optional<uint64_t>> reply);
  // From now on, keeps loaded the WinningPoSt keys that are in the folder, and the listed keys.
  // Calls `on_ready`, as it would a Reply, once each has been tried or is found to be downloading;
  // never if the engine is destroyed first. With `warms_up` it proves a sample with each
  // WinningPoSt key. Call it once.
  void keep_loaded(std::vector<CircuitId> listed, bool warms_up, std::function<void()> on_ready);

  // From now on takes only jobs with a deadline, and blocks until no job is left. Those still there
  // after `grace` are cancelled. Once it returns, no job is taken at all.
  void drain(Milliseconds grace) { board_.drain(grace); }

  Health health();
  EngineStatus status();
  JobCounts counts() { return board_.counts(); }

  // These block, and are not for frontends.
  JobResult prove(Submission job, const std::stop_token& stop = {});
  JobBoard& jobs() { return board_; }
  KeyStore& keys() { return keys_; }
  // Proves a sample that nobody is told of, so that the first real job finds the device's code
  // loaded and its buffers made. Fails as that proof does.
  void warm_up(CircuitId id, const std::stop_token& stop);

 private:
  template <class T>
  void answer_later(const std::stop_token& stop, Reply<T> reply,
                    std::function<T(const std::stop_token&)> body);
  void start_thread(std::future<void> thread);
  Ticket start(Submission submission, Admission::Grant grant, const std::stop_token& stop,
               Reply<JobResult> reply);
  // Gives why the device must wait, or nothing if it is in service or retired.
  std::optional<std::string> try_to_start(size_t device, const std::stop_token& stop);
  void keep_trying(size_t device, const std::stop_token& stop);
  JobResult run(const JobBoard::Ticket& ticket, Submission job);

  const Stopwatch since_start_;
  const std::vector<std::unique_ptr<Backend>> backends_;
  ThreadPool& pool_;
  const Subscriber subscriber_;
  Dispatcher dispatcher_;
  KeyStore keys_;
  HostBudget budget_;
  Admission admission_;
  std::stop_source closing_;
  std::mutex failed_mutex_;
  std::map<CircuitId, bool> preload_failed_;
  JobBoard board_;
  std::mutex warm_up_mutex_;
  std::mutex submitted_mutex_;
  std::list<std::future<void>> submitted_;
  std::vector<std::jthread> starters_;
};

}  // namespace cuzk
