#include "frontends/lotus/worker.h"

#include <algorithm>

#include "frontends/lotus/served_call.h"

namespace cuzk::lotus {
namespace {

// Several calls may arrive at once, and each waits for the disk in turn.
constexpr size_t kWriters = 4;

Settings with_port(Settings settings, uint16_t port) {
  settings.listen.port = port;
  return settings;
}

}  // namespace

std::optional<std::string> why_cannot_prove(const Health& health, CircuitId id) {
  if (health.would_try(id)) return std::nullopt;
  if (health.devices_in_service == 0) return "no device is in service";
  const CircuitHealth& circuit = health.circuits.at(id);
  if (circuit.lack_of_memory) return concat(name_of(id), ": ", *circuit.lack_of_memory);
  if (circuit.has_usable_key()) return concat("no device can prove ", name_of(id));
  return concat("the key ", name_of(id), " is ",
                kKeyStateNames.at(static_cast<size_t>(circuit.state)),
                circuit.state == KeyState::kDamaged ? ": " + circuit.reason : "");
}

class Worker::Service {
 public:
  Service(Settings settings, Sockets sockets, AllowList allowed,
          const std::filesystem::path& folder, Engine& engine, Activity& activity, size_t devices)
      : settings_(with_port(std::move(settings), sockets.address.port)),
        engine_(engine),
        miners_(make_links()),
        // Each device has one job to prove and one being prepared, and one more is on its way.
        sealing_(CallStore(folder), engine, activity, miners_, 2 * devices + 1, settings_.timing),
        shop_{settings_, engine, activity, room_, sealing_, writers_, 2 * devices + 1} {
    const bool follows_a_crash = sealing_.store().begin_use();
    loop_.run([this] { loop_.after_a_failure([this] { recover(); }); });
    server_.emplace(loop_, std::move(sockets), std::move(allowed),
                    [this](const std::shared_ptr<HttpExchange>& exchange) { serve(exchange); });
    for (MinerLink& miner : miners_) miner.start(follows_a_crash);
  }

  // The links' threads ask the sealing queue, which is destroyed before them.
  ~Service() {
    for (MinerLink& miner : miners_) miner.leave();
    loop_.run([this] {
      loop_.after_a_failure(nullptr);
      server_.reset();
      calls_.clear();
    });
    // Messages in the loop's mailbox may hold an IncomingCall, which must go before its store.
    writers_.close();
    loop_.run([] {});
  }

  void leave(Milliseconds time_limit) {
    const Stopwatch leaving;
    for (MinerLink& miner : miners_) miner.leave();
    const auto is_awaited = [&](MinerLink& miner) {
      return miner.counts().open_calls > 0 ||
             (miner.owes_farewell() && leaving.elapsed() < settings_.timing.farewell);
    };
    const Clock& clock = Clock::real();
    clock.wait_until(clock.now() + time_limit - leaving.elapsed(),
                     [&] { return std::ranges::none_of(miners_, is_awaited); });
    if (std::ranges::none_of(miners_, &MinerLink::owes_farewell)) sealing_.store().end_use();
  }

  std::vector<MinerStatus> status() const {
    std::vector<MinerStatus> all;
    for (const MinerLink& miner : miners_)
      sealing_.add_counts(miner, all.emplace_back(miner.status()));
    return all;
  }

 private:
  std::list<MinerLink> make_links() {
    const auto obstacle = [this](CircuitId id) {
      const std::optional<std::string> why = why_cannot_prove(engine_.health(), id);
      return why || class_of(id.kind).has_deadline ? why : sealing_.disk_problem();
    };
    std::list<MinerLink> links;
    for (const MinerAddress& address : settings_.miners) {
      links.emplace_back(MinerClient(address, http_), settings_, obstacle);
    }
    return links;
  }

  void recover() {
    for (auto next = calls_.begin(); next != calls_.end();) (next++)->second.recover();
  }

  std::optional<Route> route_of(const std::string& path) {
    for (MinerLink& miner : miners_) {
      for (const Role role : kRoles) {
        const std::string start = concat('/', miner.key(), '/', role_name(role), '/');
        if (path.starts_with(start) && path.size() == start.size() + kNilUuid.size()) {
          return Route{miner, role, path.substr(start.size())};
        }
      }
    }
    return std::nullopt;
  }

  void serve(const std::shared_ptr<HttpExchange>& exchange) {
    const HttpRequestHead& head = exchange->head();
    if (head.method != "POST") {
      return exchange->answer({404, "text/plain", "this port serves only Lotus miners\n"});
    }
    // A lotus-worker names its storage by the address that it listens on, and has our default port.
    if (head.target.ends_with(kVanillaPath)) {
      return exchange->answer(
          {404, "text/plain",
           "this is cuzk's own port and no storage host; set --listen of the "
           "lotus-worker that has the storage to an address that cuzk can reach\n"});
    }
    std::optional<Route> route = route_of(head.target);
    if (!route) {
      return turn_away(*exchange, shop_.activity, 404,
                       "the URL names no worker of a miner in lotus.miners");
    }
    const uint64_t number = ++calls_served_;
    calls_.try_emplace(number, shop_, exchange, std::move(*route),
                       [this, number] { calls_.erase(number); });
  }

  const Settings settings_;
  Engine& engine_;
  EventLoop loop_;
  HttpClient http_{loop_};
  std::list<MinerLink> miners_;
  SealingQueue sealing_;
  ReadingRoom room_{loop_};
  Crew writers_{kWriters};
  const Workshop shop_;
  // Only the loop uses these two.
  uint64_t calls_served_ = 0;
  std::map<uint64_t, ServedCall> calls_;
  std::optional<HttpServer> server_;
};

Worker::Worker(Settings settings, Sockets sockets, AllowList allowed,
               const std::filesystem::path& folder, Engine& engine, Activity& activity,
               size_t devices)
    : service_(std::make_unique<Service>(std::move(settings), std::move(sockets),
                                         std::move(allowed), folder, engine, activity, devices)) {}

Worker::~Worker() = default;

void Worker::leave(Milliseconds time_limit) { service_->leave(time_limit); }

std::vector<MinerStatus> Worker::status() const { return service_->status(); }

}  // namespace cuzk::lotus
