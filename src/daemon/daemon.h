// Starts the daemon's parts, serves until a signal comes, and stops them in order.
#pragma once

#include <optional>
#include <string>

#include "daemon/config.h"
#include "observe/snapshot.h"

namespace cuzk {

struct DaemonFlags {
  std::string config = kDefaultConfigPath;
  std::optional<std::string> listen;
  std::optional<std::string> log_level;
};

// Each list has an entry for each device, in order.
struct Backends {
  std::vector<std::unique_ptr<Backend>> all;
  // The device proves these kinds, or all if the set is empty.
  std::vector<std::set<ProofKind>> kinds;
  // This is the UUID of the device's card. The list is empty for the CPU backend.
  std::vector<std::string> uuids;
  // If this is set, it proves PoSts once no device is left for them. It is in none of the lists.
  std::unique_ptr<Backend> fallback;
};

using BackendMaker = Backends (*)(const Config&, ThreadPool&);

// `build` describes the program, for the log and the status. Call it before starting any thread.
void run_daemon(const DaemonFlags& flags, const Facts& build, BackendMaker make_backends);

}  // namespace cuzk
