// The daemon's Lotus worker, with its port and its state folder.
#pragma once

#include "base/state_folder.h"
#include "daemon/config.h"
#include "frontends/lotus/worker.h"
#include "observe/daemon_state.h"

namespace cuzk {

class LotusPort {
 public:
  // Locks daemon.state_dir and binds lotus.listen, so that a mistake in either shows before the
  // cards are started. The config must have a [lotus] section, and must outlive this.
  explicit LotusPort(const Config& config);

  // Starts the worker, and keeps the miners' status in `state`. The engine and the state must
  // outlive this.
  void start(Engine& engine, size_t devices, const AllowList& allowed, DaemonState& state);
  // See lotus::Worker::leave.
  void leave(Milliseconds time_limit) { worker_->leave(time_limit); }

 private:
  const Config& config_;
  const StateFolder folder_;
  Sockets sockets_;
  std::optional<lotus::Worker> worker_;
  std::jthread reporter_;
};

}  // namespace cuzk
