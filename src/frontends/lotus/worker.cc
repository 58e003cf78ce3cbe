#include "frontends/lotus/worker.h"

#include <unistd.h>

#include <algorithm>

#include "base/log.h"
#include "base/quote.h"
#include "filecoin/formats/bincode.h"
#include "frontends/lotus/proving.h"
#include "frontends/lotus/sealing_queue.h"
#include "frontends/lotus/sector_reader.h"
#include "net/http_call_server.h"
#include "observe/activity.h"

namespace cuzk::lotus {
namespace {

constexpr std::string_view kWorkerApiVersion = "67328";  // 1.7.0
// A WindowPoSt of a full partition has about 0.7 MB.
constexpr size_t kMostCallBytes = size_t{4} << 20;
// A miner fails a WinningPoSt that finds no room on a worker, instead of making it wait.
constexpr size_t kWinningJobs = 64;
// A block is due 30 s after its election.
constexpr Milliseconds kLongestWinningRead = std::chrono::seconds(15);
// The page shows this as the method of a call whose body was not read.
constexpr const char* kUnreadMethod = "Lotus call";
constexpr size_t kLongestMethod = 64;

std::optional<ProofKind> post_kind_of(std::string_view method) {
  if (method == "GenerateWindowPoSt") return ProofKind::kWindow;
  if (method == "GenerateWinningPoSt") return ProofKind::kWinning;
  return std::nullopt;
}

std::string hostname_of(Role role) {
  std::array<char, 256> host{};
  gethostname(host.data(), host.size() - 1);
  return concat(printable(host.data()), "-cuzk-", role_name(role));
}

// After these errors the connection is broken, which makes the miner try its other workers.
bool is_worth_another_worker(const Error& error) {
  return error.code() == ErrorCode::kDevice || error.code() == ErrorCode::kStopping ||
         error.code() == ErrorCode::kCancelled;
}

Settings with_port(Settings settings, uint16_t port) {
  settings.listen.port = port;
  return settings;
}

}  // namespace

std::optional<std::string> why_cannot_prove(const Health& health, CircuitId id) {
  if (health.can_prove(id)) return std::nullopt;
  if (health.devices_in_service == 0) return "no device is in service";
  const CircuitHealth& circuit = health.circuits.at(id);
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
        activity_(activity),
        // Each device has one job to prove and one being prepared, and one more is on its way.
        jobs_(2 * devices + 1),
        miners_(make_links()),
        sealing_(CallStore(folder), engine, activity, miners_, jobs_, settings_.timing),
        server_(std::move(sockets), std::move(allowed), [this](HttpCall& call) { serve(call); }) {
    for (MinerLink& miner : miners_) miner.start();
  }

  // The links' threads ask the sealing queue, which is destroyed before them.
  ~Service() {
    for (MinerLink& miner : miners_) miner.leave();
  }

  void leave(Milliseconds time_limit) {
    const Stopwatch leaving;
    for (MinerLink& miner : miners_) miner.leave();
    const auto is_expected = [&] {
      return leaving.elapsed() < settings_.timing.farewell &&
             std::ranges::any_of(miners_, &MinerLink::owes_farewell);
    };
    while ((is_expected() || open_calls_ > 0) && leaving.elapsed() < time_limit) {
      sleep_for(std::chrono::milliseconds(20), {});
    }
  }

  std::vector<MinerStatus> status() const {
    std::vector<MinerStatus> all;
    for (const MinerLink& miner : miners_) {
      MinerStatus& status = all.emplace_back(miner.status());
      sealing_.add_counts(miner, status);
      status.skipped_sectors = counts_.at(&miner).skipped_sectors;
      status.failed_posts = counts_.at(&miner).failed_posts;
    }
    return all;
  }

 private:
  // This is what the path of a worker's URL names. The UUID may be that of a worker which has left.
  struct Route {
    MinerLink& miner;
    Role role;
    std::string uuid;
  };

  struct Counts {
    std::atomic<uint64_t> skipped_sectors{0};
    std::atomic<uint64_t> failed_posts{0};
  };

  std::list<MinerLink> make_links() {
    const auto obstacle = [this](CircuitId id) {
      const std::optional<std::string> why = why_cannot_prove(engine_.health(), id);
      return why || class_of(id.kind).has_deadline ? why : sealing_.disk_problem();
    };
    std::list<MinerLink> links;
    for (const MinerAddress& address : settings_.miners) {
      counts_.try_emplace(&links.emplace_back(address, settings_, obstacle));
    }
    return links;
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

  void serve(HttpCall& call) {
    constexpr std::string_view kBearer = "Bearer ";
    const HttpHead& head = call.request().head();
    const std::optional<Route> route = route_of(head.target);
    if (head.method != "POST") {
      return call.answer(404, "text/plain", "this port serves only Lotus miners\n");
    }
    if (!route) return turn_away(call, 404, "the URL names no worker of a miner in lotus.miners");
    if (!head.authorization.starts_with(kBearer) ||
        !route->miner.is_admin_token(head.authorization.substr(kBearer.size()), call.stop())) {
      return turn_away(call, 401, "the call needs an admin token of the miner");
    }
    call.trust();
    ++open_calls_;
    const std::unique_ptr<std::atomic<size_t>, void (*)(std::atomic<size_t>*)> count_down(
        &open_calls_, [](std::atomic<size_t>* count) { --*count; });
    call.answer(200, "application/json", response_to(call, *route));
  }

  void turn_away(HttpCall& call, unsigned status, const std::string& why) {
    activity_.record_lost_call({.method = kUnreadMethod, .message = why});
    call.answer(status, "text/plain", why + '\n');
  }

  // A sealing call is taken at any worker's URL, even of one that has left or of an earlier run.
  // The miner may not know that yet, and if the call failed it would fail every retry by itself.
  std::string response_to(HttpCall& call, const Route& route) {
    ActivityView::LostCall lost{.method = kUnreadMethod};
    std::optional<std::string> id;  // It is set once an error may be given as the answer.
    try {
      std::string body;
      for (std::string_view piece; body.size() < kStartBytes; body += piece) {
        if (piece = call.request().next(); piece.empty()) break;
      }
      if (const std::optional<SealingStart> start = read_sealing_start(body)) {
        lost = {std::string(sealing_method(start->kind)), job_name_of({start->kind, start->sector}),
                start->kind};
        return take_sealing_call(call, *start, body, route.miner);
      }
      id = "null";
      body += call.request().rest(kMostCallBytes - body.size());
      const RpcRequest request(body);
      id = request.id();
      lost.method = printable(request.method().substr(0, kLongestMethod));
      lost.kind = post_kind_of(request.method());
      return rpc_result(*id, result_of(request, route, call.stop()));
    } catch (const Error& error) {
      // Until there is an id, only a request that does not arrive whole can fail.
      lost.is_abandoned = !id || call.stop().stop_requested();
      lost.message = error.what();
      if (lost.is_abandoned || !is_job_failure(error)) activity_.record_lost_call(std::move(lost));
      if (!id || is_worth_another_worker(error)) throw;
      return rpc_error(*id, printable(error.what()));
    }
  }

  // `first` is the part of the body that has been read.
  std::string take_sealing_call(HttpCall& call, const SealingStart& start, std::string_view first,
                                const MinerLink& miner) {
    const auto next = [&] {
      return first.empty() ? call.request().next() : std::exchange(first, {});
    };
    return rpc_result(start.request_id,
                      call_json(sealing_.accept(start, miner, next, call.stop())));
  }

  std::string result_of(const RpcRequest& request, const Route& route,
                        const std::stop_token& stop) {
    const std::string_view method = request.method();
    if (method == "Session") {
      return json_string(route.miner.answer_heartbeat(route.role, route.uuid));
    }
    if (method == "TaskTypes") {
      return task_types_json(route.miner.offered_kinds(route.role, route.uuid));
    }
    if (method == "Info") {
      return worker_info_json(hostname_of(route.role), kinds_of(route.role),
                              route.role == Role::kWinning ? kWinningJobs : jobs_);
    }
    if (method == "Version") return std::string(kWorkerApiVersion);
    if (method == "Paths") return "[]";
    if (const std::optional<ProofKind> kind = post_kind_of(method)) {
      try {
        return prove_post(read_post_call(*kind, request), route.miner, stop);
      } catch (const std::exception& error) {
        ++counts_.at(&route.miner).failed_posts;
        log_at(LogLevel::kError, "miner ", route.miner.client().url().text(), ": ", method,
               " failed: ", error.what());
        throw;
      }
    }
    require(
        method != sealing_method(ProofKind::kPorep) && method != sealing_method(ProofKind::kSnap),
        ErrorCode::kInvalidInput, "the first ", kStartBytes, " bytes of ", method,
        " must hold its id, its method and then its sector, with ID and ProofType");
    fail(ErrorCode::kInvalidInput, "cuzk does not serve the method ", quote(method));
  }

  // A WinningPoSt has no time to spare, and proving it checks its paths anyway. So they are hashed
  // only after they have failed, in order to find a sound copy of the sector.
  std::string prove_post(const PostCall& call, const MinerLink& miner,
                         const std::stop_token& stop) {
    if (call.type.circuit.kind == ProofKind::kWinning) {
      try {
        return read_and_prove(call, miner, Paths::kTrusted, stop);
      } catch (const JobFailure& failure) {
        if (!failure.has_faulty_sectors()) throw;
      }
    }
    return read_and_prove(call, miner, Paths::kHashed, stop);
  }

  std::string read_and_prove(const PostCall& call, const MinerLink& miner, Paths paths,
                             const std::stop_token& stop) {
    const CircuitId id = call.type.circuit;
    const bool is_window = id.kind == ProofKind::kWindow;
    const std::string name = concat("lotus-", name_of(id.kind), '-', call.miner, '-',
                                    is_window ? call.partition_index : call.sectors[0].number);
    Admission::Grant grant =
        wait_for_admission(engine_, id.kind, call.sectors.size() * element_bytes(id), stop);
    const Milliseconds time_limit =
        is_window ? settings_.read_timeout : std::min(settings_.read_timeout, kLongestWinningRead);
    SectorProofs proofs = read_sector_proofs(miner.client(), call, time_limit, stop, paths);
    if (!proofs.faults.empty()) {
      const auto& [first, cause] = *proofs.faults.begin();
      require(is_window, ErrorCode::kIo, "sector ", first, " cannot be proved: ", cause);
      return skip(name, call, proofs.faults, miner);
    }
    Request request{.kind = id.kind,
                    .sector_size = bytes_of(id.size),
                    .registered_proof = call.type.number,
                    .vanilla_proofs = std::move(proofs.elements),
                    .miner_id = call.miner,
                    .randomness = call.randomness,
                    .partition_index = call.partition_index};
    return post_result_json(call,
                            wait_for_proof(engine_, {.name = name, .request = std::move(request)},
                                           std::move(grant), stop));
  }

  std::string skip(const std::string& name, const PostCall& call,
                   const std::map<uint64_t, std::string>& faults, const MinerLink& miner) {
    constexpr size_t kMostLogged = 20;
    log_at(LogLevel::kWarn, name, ": skipping ", faults.size(), " of ", call.sectors.size(),
           " sectors; the miner will ask again without them");
    std::vector<uint64_t> sectors;
    for (const auto& [number, cause] : faults) {
      log_at(sectors.size() < kMostLogged ? LogLevel::kWarn : LogLevel::kDebug, name, ": sector ",
             number, ": ", cause);
      sectors.push_back(number);
    }
    counts_.at(&miner).skipped_sectors += sectors.size();
    return skipped_result_json(call, sectors);
  }

  const Settings settings_;
  Engine& engine_;
  Activity& activity_;
  const size_t jobs_;
  std::map<const MinerLink*, Counts> counts_;
  std::atomic<size_t> open_calls_ = 0;
  std::list<MinerLink> miners_;
  SealingQueue sealing_;
  HttpCallServer server_;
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
