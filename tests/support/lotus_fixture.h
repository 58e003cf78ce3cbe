// A fixture with a Lotus worker and a mock miner, over real circuits and a fake backend.
#pragma once

#include <netinet/in.h>
#include <sys/socket.h>

#include "frontends/lotus/worker.h"
#include "observe/activity.h"
#include "support/engine_fixture.h"
#include "support/mock_miner.h"

namespace cuzk::lotus {

class LotusTest : public EngineTest {
 protected:
  static constexpr CircuitId kPorep{ProofKind::kPorep, SectorSize::k2KiB};
  static constexpr CircuitId kSnap{ProofKind::kSnap, SectorSize::k2KiB};
  static constexpr Timing kQuick{Milliseconds(20), std::chrono::hours(1), std::chrono::hours(1),
                                 Milliseconds(20), Milliseconds(0)};

  // The worker's port stays bound throughout, so that no other process is given it while the worker
  // is stopped. This socket never listens, so the worker may bind the port too.
  LotusTest() {
    const int reuses = 1;
    setsockopt(port_holder_.get(), SOL_SOCKET, SO_REUSEADDR, &reuses, sizeof(reuses));
    sockaddr_in name{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    socklen_t length = sizeof(name);
    auto* generic = reinterpret_cast<sockaddr*>(&name);
    require(bind(port_holder_.get(), generic, length) == 0 &&
                getsockname(port_holder_.get(), generic, &length) == 0,
            ErrorCode::kIo, "cannot reserve a port");
    settings_.listen.port = ntohs(name.sin_port);
  }

  // Starts a daemon's engine and worker. A second start listens on the port of the first.
  void start(const EngineLimits& limits = {}) {
    engine_.emplace(
        KeyOptions{folder_.path(), true}, fake_backends(behaviour_), pool_,
        [this](const Event& event) { on_event_(event); }, limits);
    worker_.emplace(settings_, Sockets::bind(settings_.listen), std::vector<AddressRange>(),
                    state_.path(), *engine_, activity_, 1);
  }
  void stop() {
    worker_.reset();
    engine_.reset();
  }

  // Says whether the folder has a file of any sealing call.
  bool holds_a_call() const {
    return std::any_of(std::filesystem::directory_iterator(state_.path()), {},
                       [](const auto& file) { return file.path().filename() != "in-use"; });
  }

  MinerStatus status() const { return worker_->status().at(0); }
  MinerStatus::Worker status_of(Role role) const {
    return status().workers.at(static_cast<size_t>(role));
  }
  // Returns once the worker has been round its loop at least once more.
  void let_heartbeats_pass() const {
    const size_t before = miner_.state().calls["Session"];
    wait_until([&] { return miner_.state().calls["Session"] >= before + 2; });
  }

  // Gives a line for each call that was refused or abandoned, with the oldest first.
  std::vector<std::string> lost_calls() {
    std::vector<std::string> lines;
    for (const auto& [call, at] : activity_.view().lost_calls) {
      lines.insert(lines.begin(), concat(call.method, ' ', call.outcome, ": ", call.message));
    }
    return lines;
  }

  // Every job stays on the device until `resume_` opens, or until it is stopped.
  void stall_device() {
    behaviour_.on_quotient = [this](const std::stop_token& stop) {
      ++stalled_;
      resume_.wait(stop);
    };
  }

  void expect_proof(const Submission& job, std::string_view proof) {
    expect_proof_of(job, {.proof = Bytes(proof.begin(), proof.end())});
  }

  std::atomic<size_t> stalled_ = 0;
  Gate resume_;
  TempDir state_;
  Activity activity_;
  const Descriptor port_holder_{socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0)};
  MockMiner miner_;
  Settings settings_{
      .miners = {miner_.address()}, .listen = {.host = "127.0.0.1"}, .timing = kQuick};
  std::optional<Engine> engine_;
  std::optional<Worker> worker_;
};

}  // namespace cuzk::lotus
