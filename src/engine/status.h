// What the engine holds and is doing, at one moment.
#pragma once

#include "engine/health.h"
#include "engine/jobs/job_counts.h"
#include "engine/jobs/submission.h"

namespace cuzk {

struct KeyStatus {
  CircuitId circuit;
  Residence residence;  // It has the bytes on all devices, and the slowest tier of any.
  size_t users = 0;     // This many jobs have started with it.
  bool is_prepared = false;
  Milliseconds idle{};
  size_t copies = 0;  // This many devices have it.
  bool is_test_key = false;
};

// The figures that come from a card may be up to a second old.
struct EngineStatus {
  struct Device {
    DeviceReport report;
    std::string name;
    std::optional<Ticket> job;  // This is the job in its main lane, or else in its urgent lane.
    size_t index = 0;           // This is its place in the engine's list of backends.
  };

  std::vector<Device> devices;  // Only those in service are listed.
  std::vector<KeyStatus> keys;  // Only those that are loaded are listed.
  JobCounts jobs;
  Milliseconds uptime{};
  // These say how much of the host budget is in use, and how large it is. Both include the devices'
  // pinned memory.
  uint64_t host_bytes = 0;
  uint64_t host_limit = 0;
  size_t calls_waiting_for_admission = 0;
  uint64_t events_dropped = 0;
  Health health{};
};

}  // namespace cuzk
