// The daemon's Lotus worker and its port.
#pragma once

#include "base/state_folder.h"
#include "daemon/config.h"
#include "frontends/lotus/worker.h"
#include "observe/observer.h"

namespace cuzk {

class LotusPort {
 public:
  // Binds lotus.listen, so that a mistake there shows before the cards are started. The config must
  // have a [lotus] section. It and the folder must outlive this.
  LotusPort(const Config& config, const StateFolder& folder);

  // Starts the worker, and keeps the miners' status in `state`. The engine and the state must
  // outlive this.
  void start(Engine& engine, size_t devices, const AllowList& allowed, Observer& observer);
  // See lotus::Worker::leave.
  void leave(Milliseconds time_limit) { worker_->leave(time_limit); }

 private:
  const Config& config_;
  const StateFolder& folder_;
  Sockets sockets_;
  std::optional<lotus::Worker> worker_;
  std::jthread reporter_;
};

}  // namespace cuzk
