// The daemon as a worker of Lotus miners. docs/lotus.md describes what it does.
#pragma once

#include <filesystem>
#include <memory>

#include "frontends/lotus/settings.h"
#include "net/listener.h"
#include "observe/miner_status.h"

namespace cuzk {
class Activity;
class Engine;
struct Health;
struct CircuitId;
}  // namespace cuzk

namespace cuzk::lotus {

// Gives why the engine cannot prove this circuit now, or nothing if it can.
std::optional<std::string> why_cannot_prove(const Health& health, CircuitId id);

class Worker {
 public:
  // Serves on `sockets`, resumes the calls that are stored in `folder`, and starts to register with
  // the miners, which need not be up yet. It lists the calls that it refuses in `activity`. The
  // engine and the activity must outlive it. Fails with kIo.
  Worker(Settings settings, Sockets sockets, AllowList allowed, const std::filesystem::path& folder,
         Engine& engine, Activity& activity, size_t devices);
  // Cancels whatever is unfinished. Sealing calls stay in the folder for the next start.
  ~Worker();

  // Takes the workers away from the miners. It blocks until they know, and until the calls that
  // they have made meanwhile are answered, but for at most `time_limit`.
  void leave(Milliseconds time_limit);

  // Any thread may call it.
  std::vector<MinerStatus> status() const;

 private:
  class Service;
  std::unique_ptr<Service> service_;
};

}  // namespace cuzk::lotus
