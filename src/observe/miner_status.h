// What the status and the metrics say about a Lotus miner that the daemon works for.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace cuzk {

// All of its text is printable ASCII, and none of it holds a token.
struct MinerStatus {
  struct Worker {
    std::string role;
    bool has_joined = false;
    std::string problem;  // It says why the worker has not joined, or offers only some tasks.
  };

  std::string address;
  std::string actor;  // It has the form "f01000", and is empty until the miner has answered.
  bool answers = false;
  std::string problem;  // It says why the miner does not answer.
  std::vector<Worker> workers;
  size_t calls_to_prove = 0;
  size_t calls_to_return = 0;
  uint64_t skipped_sectors = 0;
  uint64_t failed_posts = 0;  // This includes PoSts that failed before they became a job.
};

}  // namespace cuzk
