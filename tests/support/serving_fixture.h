// A fixture with a server and its client, over real circuits and a fake backend.
#pragma once

#include "filecoin/samples/sample.h"
#include "frontends/grpc/client.h"
#include "frontends/grpc/server.h"
#include "observe/event_log.h"
#include "observe/observer.h"
#include "support/fake_backend.h"
#include "support/gate.h"
#include "support/testing.h"

namespace cuzk {

class ServerFixture : public testing::Test {
 protected:
  static constexpr CircuitId kWindow{ProofKind::kWindow, SectorSize::k2KiB};

  explicit ServerFixture(const EngineLimits& limits = {.board = {.jobs_of_a_kind = 3}})
      : limits_(limits) {
    write_fake_key(folder_.path(), kWindow);
    eventually([this] { return engine_.health().devices_in_service > 0; });
    engine_.flush_events();
    readiness_.attach(engine_);
  }

  v1::SubmitProofRequest sample() { return to_message(make_sample(kWindow, {}, pool_)); }

  // The next job stays on the device until it is stopped.
  void stall_device() {
    behaviour_.on_quotient = [this](const std::stop_token& stop) {
      const std::stop_callback tell(stop, [this] { stopped_.open(); });
      stalled_.open();
      stopped_.wait();
    };
  }

  TempDir folder_;
  ThreadPool pool_{2};
  FakeBehaviour behaviour_;
  Gate stalled_;
  Gate stopped_;
  Readiness readiness_;
  Observer observer_{readiness_, std::chrono::minutes(1)};
  Subscriber on_event_ = [this](const Event& event) {
    log_event(event);
    observer_.record(event);
  };
  const EngineLimits limits_;
  Engine engine_{{folder_.path(), true},
                 fake_backends(behaviour_),
                 pool_,
                 [this](const Event& event) { on_event_(event); },
                 limits_};
  const Address address_{.socket = folder_ / "new folder/100%.sock"};
  std::optional<Server> server_{std::in_place, Sockets::bind(address_), Access{}, readiness_,
                                observer_};
};

// gRPC's library is not built for ThreadSanitizer, so the tests that run under it have no such
// client.
class Serving : public ServerFixture {
 protected:
  const Client client_{address_};
};

}  // namespace cuzk
