// What daemon.status_listen serves. docs/watching.md lists the routes.
#pragma once

#include "engine/crew.h"
#include "net/http_server.h"
#include "observe/observer.h"

namespace cuzk {

// It must not outlive `readiness` or `observer`.
class StatusPort {
 public:
  // If the address is in use, that is logged and it is tried again every second. Proofs go on.
  // A browser lets only the pages of `origins` read the answers, besides the port's own page.
  StatusPort(Address address, AllowList allowed, std::vector<std::string> origins,
             const Readiness& readiness, Observer& observer);

  // Once it listens, this has the port that the system chose.
  const Address& address() const { return address_; }

 private:
  bool try_to_listen(bool is_first_try);
  void serve(const std::shared_ptr<HttpExchange>& call);

  Address address_;
  const AllowList allowed_;
  const std::vector<std::string> origins_;
  const Readiness& readiness_;
  Observer& observer_;
  // Reading the state may wait for the events of answered jobs, so it is not done on the loop.
  Crew looker_;
  EventLoop loop_;
  std::optional<HttpServer> server_;
  std::jthread retries_;
};

}  // namespace cuzk
