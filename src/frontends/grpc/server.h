// Serves the daemon's state over gRPC, on one event loop. docs/api.md describes what callers see.
#pragma once

#include <memory>

#include "net/http2_server.h"

namespace cuzk {

class Observer;
class Readiness;

struct ServerLimits {
  size_t connections = most_connections(3, 4096);
  // A request that we are willing to read is dropped once it has sent nothing for this long.
  Milliseconds silence = std::chrono::seconds(30);
  // This limits all that calls hold outside the host budget: the first bytes of requests that are
  // held back, small requests that are still arriving, calls that wait or watch without a job of
  // their own, and responses that their callers have not taken.
  uint64_t ungranted_bytes = 256 << 20;
};

// A Prove call that its client drops, or whose deadline passes, stops its job.
class Server {
 public:
  // Serves from now on. It must not outlive `readiness`, its engine, `observer` or the clock.
  Server(Sockets sockets, const Access& access, Readiness& readiness, Observer& observer,
         const ServerLimits& limits = {}, const Clock& clock = Clock::real());
  // Gives the calls in progress a second, and then cancels them.
  ~Server();

  // Replaces the certificates, for the connections that come from now on.
  void use_tls(const MutualTls& tls);

  // The rest are the steps of making way for another daemon.

  // This says what happens to a call that carries a job without a deadline.
  enum class Sealing : uint8_t {
    kTaken,
    kPutOff,   // New calls wait in their callers.
    kRefused,  // New calls, and those that were put off, fail with UNAVAILABLE.
  };
  struct Unfinished {
    size_t sealing = 0;  // These are jobs, and calls that have asked to be read.
    size_t posts = 0;
    size_t put_off = 0;
    size_t posts_without_a_key = 0;  // These are among `posts`.
    // These calls are not jobs yet. They carry a PoSt, have not named their kind, or are put off.
    size_t other_uploads = 0;
  };

  void treat_sealing_as(Sealing sealing);
  // Refuses sealing calls, and also those that were taken, which stops their jobs.
  void drop_sealing();
  Unfinished unfinished();
  // Stops accepting connections, and tells each client to use a new one for its next call.
  void send_away();
  // After send_away(), this says whether a call could still come or is in flight.
  bool expects_calls();

 private:
  struct Parts;
  std::unique_ptr<Parts> parts_;
};

}  // namespace cuzk
