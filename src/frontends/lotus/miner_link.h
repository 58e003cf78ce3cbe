// Keeps the daemon's workers registered with one miner, for as long as they can do their work.
//
// Each attempt to register has a new UUID, and the worker's URL ends in it. So when the miner asks
// any earlier URL for its session, from this run or another, it is told that the worker has left,
// and it never has two watchers for one UUID.
#pragma once

#include <atomic>
#include <map>
#include <set>

#include "frontends/lotus/miner_client.h"
#include "observe/miner_status.h"

namespace cuzk::lotus {

std::vector<ProofKind> kinds_of(Role role);
// Gives why none of the storage's URLs can be used from here, or nothing if one can.
std::optional<std::string> why_unreachable(const MinerClient& client, const Storage& storage,
                                           const std::stop_token& stop);

// Any number of threads may use it.
class MinerLink {
 public:
  // Gives why the daemon cannot take this work now, or nothing if it can. It must not block.
  using Obstacle = std::function<std::optional<std::string>(CircuitId)>;

  // `settings.listen` must have the port that is really in use. They must outlive the link.
  MinerLink(MinerClient client, const Settings& settings, Obstacle obstacle);

  // Starts to ask the miner and to register. The workers must be served by then. With
  // `follows_a_crash`, the miner may still believe in the workers of an earlier run.
  void start(bool follows_a_crash);
  // Takes the workers away for good. The miner learns of it at its next heartbeat.
  void leave();
  // Says whether the miner may still believe in a worker that has left.
  bool owes_farewell() const;

  const MinerClient& client() const { return client_; }
  // It names this miner in the workers' URLs, and is the same in every run.
  const std::string& key() const { return key_; }
  std::optional<uint64_t> actor_id() const;
  MinerStatus status() const;
  struct Counts {
    std::atomic<uint64_t> skipped_sectors = 0;
    std::atomic<uint64_t> failed_posts = 0;
    std::atomic<size_t> open_calls = 0;
  };
  Counts& counts() { return counts_; }

  // These remember the tokens that the miner has vouched for since it started.
  bool knows_admin(const Secret& token) const;
  void remember_admin(const Secret& token);
  // These answer the miner's Session and TaskTypes for the worker at one URL.
  std::string answer_heartbeat(Role role, std::string_view uuid);
  std::vector<ProofKind> offered_kinds(Role role, std::string_view uuid) const;

 private:
  struct Registration {
    std::string uuid;  // It is empty while the worker is not registered.
    bool has_joined = false;
    std::vector<ProofKind> kinds;  // It offered these when it was last checked.
    Stopwatch since_heartbeat;
    Stopwatch since_storage_answered;
    Stopwatch since_leaving;
    std::string problem;
  };
  struct Offer {
    std::vector<ProofKind> kinds;
    std::string obstacles;  // This says why the role's other kinds are not offered.
  };

  void check_miner(const std::stop_token& stop);
  void check_worker(Role role, const std::string& our_host, const std::stop_token& stop);
  std::optional<std::string> check_own_storage(const std::stop_token& stop) const;
  void watch_own_storage(Role role, const std::stop_token& stop);
  void join(Role role, const std::string& our_host, const std::stop_token& stop);
  Offer offer_of(Role role) const;
  // These need the lock.
  void withdraw(Role role);
  void note(Role role, const std::string& problem);

  const MinerClient client_;
  const Settings& settings_;
  const Obstacle obstacle_;
  const std::string key_;
  const std::string name_;  // The log calls the miner by this name.

  mutable std::mutex mutex_;
  std::optional<MinerIdentity> identity_;
  std::string miner_session_;
  std::optional<std::string> problem_ = "it has not been asked yet";
  Stopwatch since_problem_;
  std::map<Role, Registration> workers_;
  // These UUIDs have left, and the miner has not asked for their sessions since.
  std::map<Role, std::string> farewells_;
  // The miner may still list an earlier run's PoSt worker for these roles.
  std::set<Role> haunted_;
  Stopwatch since_start_;
  Counts counts_;
  std::set<Bytes32> admin_tokens_;  // It holds only the tokens' hashes.
  std::jthread thread_;
};

}  // namespace cuzk::lotus
