// The calls that a worker makes on its miner, and on the hosts that store the miner's sectors.
#pragma once

#include "frontends/lotus/messages.h"
#include "frontends/lotus/settings.h"

namespace cuzk::lotus {

struct MinerIdentity {
  std::string version;  // This is Lotus's release.
  std::string actor;    // This is an address such as "f01000".
  uint64_t actor_id = 0;
  SectorSize sector_size{};
};

// This is one of the miner's storage paths.
struct Storage {
  std::string id;
  std::vector<std::string> urls;  // Each leads to the host that has it.
};

// Any number of threads may use it. A call fails with kInvalidInput if the miner answers with an
// error, and otherwise as http_post does. Every message is printable and holds no token.
class MinerClient {
 public:
  explicit MinerClient(MinerAddress address) : address_(std::move(address)) {}

  const Url& url() const { return address_.url; }

  // Also fails unless the miner speaks the API that we know and our token is an admin's.
  MinerIdentity identify(const std::stop_token& stop) const;
  struct Session {
    std::string uuid;      // It changes when the miner restarts.
    std::string our_host;  // This is our IP address on the connection to the miner.
  };
  Session session(const std::stop_token& stop) const;
  bool is_admin_token(std::string_view token, const std::stop_token& stop) const;

  // The miner calls the worker at `url` before it answers.
  void connect_worker(const std::string& url, const std::stop_token& stop) const;
  // Succeeds also if the miner has this call's result already.
  void return_result(const CallId& call, const CallResult& result,
                     const std::stop_token& stop) const;

  std::vector<Storage> find_sector(const SectorId& sector, bool is_updated,
                                   const std::stop_token& stop) const;
  // Gives the paths that keep sealed sectors: the miner's own, or those of its workers too.
  std::vector<Storage> list_storage(bool only_its_own, const std::stop_token& stop) const;
  // Fails unless a storage host that takes our token answers at the URL. It reads no disk.
  void probe_storage(const std::string& url, const std::stop_token& stop) const;
  std::string read_vanilla_proof(const std::string& url, const PostCall& call,
                                 const SectorChallenge& sector, Milliseconds time_limit,
                                 const std::stop_token& stop) const;

 private:
  // Gives our IP address on the connection. `secret` is kept out of messages, as our token is.
  std::string call(std::string_view method, std::string_view params, const ResultReader& read,
                   const std::stop_token& stop, std::string_view secret = {}) const;
  HttpResponse ask_storage(const std::string& url, std::string_view json, const HttpLimits& limits,
                           const std::stop_token& stop) const;
  // Makes another program's text fit for a message: short, printable and without tokens.
  std::string cleaned(std::string text, std::string_view secret = {}) const;

  MinerAddress address_;
};

}  // namespace cuzk::lotus
