// The calls that a worker makes on its miner, and on the hosts that store the miner's sectors.
#pragma once

#include "base/outcome.h"
#include "frontends/lotus/messages.h"
#include "frontends/lotus/settings.h"
#include "net/http_client.h"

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

// A storage host serves vanilla proofs at this path below its URL.
inline constexpr std::string_view kVanillaPath = "/vanilla/single";

// Gives what to add to the message if a storage URL cannot be used, which may be nothing.
std::string advice_on_storage_url(const std::string& url);

// Any number of threads may use it. A call fails with kInvalidInput if the miner answers with an
// error, with kCancelled if stopped, and otherwise with kIo. Every message is printable and holds
// no token. A call that takes a callback returns at once, and the callback runs on the client's
// loop. The others block, so that loop must not make them.
class MinerClient {
 public:
  MinerClient(MinerAddress address, HttpClient& http) : address_(std::move(address)), http_(http) {}

  const Url& url() const { return address_.url; }
  // Makes another program's text fit for a message: short, printable and without our token.
  std::string cleaned(std::string_view text) const;

  // Also fails unless the miner speaks the API that we know and our token is an admin's.
  MinerIdentity identify(const std::stop_token& stop) const;
  struct Session {
    std::string uuid;      // It changes when the miner restarts.
    std::string our_host;  // This is our IP address on the connection to the miner.
  };
  Session session(const std::stop_token& stop) const;
  // Says whether the miner gives any answer in time.
  void ping(Milliseconds time_limit, const std::stop_token& stop,
            const std::function<void(bool)>& done) const;
  // Says whether the token is an admin's.
  void check_token(const Secret& token, const std::stop_token& stop,
                   const Reply<bool>& reply) const;

  // The miner calls the worker at `url` before it answers.
  void connect_worker(const std::string& url, const std::stop_token& stop) const;
  // Succeeds also if the miner has this call's result already.
  void return_result(const CallId& call, const CallResult& result,
                     const std::stop_token& stop) const;

  void find_sector(const SectorId& sector, bool is_updated, Milliseconds time_limit,
                   const std::stop_token& stop, const Reply<std::vector<Storage>>& reply) const;
  // Gives the paths that keep sealed sectors: the miner's own, or those of its workers too.
  std::vector<Storage> list_storage(bool only_its_own, const std::stop_token& stop) const;
  // Fails unless a storage host that takes our token answers at the URL. It reads no disk.
  void probe_storage(const std::string& url, const std::stop_token& stop) const;
  // Asks a storage host for a vanilla proof. If the URL is unusable, `done` is called at once.
  void ask_storage(const std::string& url, std::string json, const HttpLimits& limits,
                   const std::stop_token& stop, const HttpClient::Done& done) const;

 private:
  struct Call {
    std::string_view method;
    std::vector<std::string> params;  // Each is JSON text.
    ResultReader read = [](const std::optional<JsonValue>&) {};
    Milliseconds time_limit = std::chrono::seconds(30);
    Secret secret;  // It is kept out of messages, as our token is.
  };
  // Both give our IP address on the connection.
  void start(Call call, const std::stop_token& stop, Reply<std::string> reply) const;
  std::string make(Call call, const std::stop_token& stop) const;

  MinerAddress address_;
  HttpClient& http_;
};

}  // namespace cuzk::lotus
