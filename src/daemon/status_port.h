// What daemon.status_listen serves. docs/watching.md lists the routes.
#pragma once

#include "net/http_server.h"
#include "observe/daemon_state.h"

namespace cuzk {

// It must not outlive the state.
class StatusPort {
 public:
  // If the address is in use, that is logged and it is tried again every second. Proofs go on.
  StatusPort(Address address, AllowList allowed, DaemonState& state);

 private:
  bool try_to_listen(bool is_first_try);

  const Address address_;
  const AllowList allowed_;
  DaemonState& state_;
  std::optional<HttpServer> server_;
  std::jthread retries_;
};

}  // namespace cuzk
