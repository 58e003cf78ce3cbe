// Turns requests into verified proofs, on whatever backends it is given.
#pragma once

#include <future>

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
    std::optional<JobBoard::Ticket> job;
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

// Any number of threads may call it at once. Every call must return before it is destroyed.
class Engine {
 public:
  // Starts the backends; one that is full is tried again meanwhile. The pool does the host's share
  // of the work, and must outlive the engine.
  Engine(KeyOptions keys, std::vector<std::unique_ptr<Backend>> backends, ThreadPool& pool,
         Subscriber subscriber, const EngineLimits& limits = {});
  Engine(const Engine&) = delete;
  Engine& operator=(const Engine&) = delete;
  // Cancels the jobs that were submitted, and waits for every task, even a stalled one.
  ~Engine();

  // Both fail only if the board does not take the job. Every other failure is in the result.
  JobResult prove(Job job, const std::stop_token& stop = {});
  JobBoard::Ticket submit(Job job);

  // Proves a sample that nobody is told of, so that the first real job finds the device's code
  // loaded and its buffers made. Fails as that proof does.
  void warm_up(CircuitId id, const std::stop_token& stop);

  JobBoard& jobs() { return board_; }
  KeyStore& keys() { return keys_; }
  bool has_a_device();
  EngineStatus status();

 private:
  // Gives why the device must wait, or nothing if it is in service or retired.
  std::optional<std::string> try_to_start(size_t device, const std::stop_token& stop);
  void keep_trying(size_t device, const std::stop_token& stop);
  JobResult run(const JobBoard::Ticket& ticket, Job job);

  const Stopwatch since_start_;
  const std::vector<std::unique_ptr<Backend>> backends_;
  ThreadPool& pool_;
  const Subscriber subscriber_;
  Dispatcher dispatcher_;
  KeyStore keys_;
  HostBudget budget_;
  JobBoard board_;
  std::mutex warm_up_mutex_;
  std::mutex submitted_mutex_;
  std::list<std::future<void>> submitted_;
  std::vector<std::jthread> starters_;
};

}  // namespace cuzk
