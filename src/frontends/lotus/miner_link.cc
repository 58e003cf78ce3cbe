#include "frontends/lotus/miner_link.h"

#include <algorithm>
#include <utility>

#include "base/hash.h"
#include "base/log.h"

namespace cuzk::lotus {
namespace {

std::string key_of(const Url& url) { return to_hex(sha256({as_bytes(url.text())})).substr(0, 8); }

std::string address_for_miner(const Settings& settings, const std::string& our_host) {
  if (settings.advertise) return settings.advertise->text();
  const bool is_wildcard = settings.listen.host == "0.0.0.0" || settings.listen.host == "[::]";
  return is_wildcard ? concat(our_host, ':', settings.listen.port) : settings.listen.text();
}

}  // namespace

std::vector<ProofKind> kinds_of(Role role) {
  if (role == Role::kSealing) return {ProofKind::kPorep, ProofKind::kSnap};
  return {role == Role::kWindow ? ProofKind::kWindow : ProofKind::kWinning};
}

std::optional<std::string> why_unreachable(const MinerClient& client, const Storage& storage,
                                           const std::stop_token& stop) {
  std::string why = "it has no URL";
  for (const std::string& url : storage.urls) {
    try {
      client.probe_storage(url, stop);
      return std::nullopt;
    } catch (const Error& error) {
      throw_if_stopped(stop);
      why = error.what();
    }
  }
  return concat("storage ", storage.id, " cannot be read: ", why);
}

MinerLink::MinerLink(MinerClient client, const Settings& settings, Obstacle obstacle)
    : client_(std::move(client)),
      settings_(settings),
      obstacle_(std::move(obstacle)),
      key_(key_of(client_.url())),
      name_("miner " + client_.url().text()) {
  for (const Role role : settings.roles) workers_[role] = {};
}

void MinerLink::start(bool follows_a_crash) {
  if (const std::lock_guard lock(mutex_); follows_a_crash)
    haunted_ = {Role::kWindow, Role::kWinning};
  thread_ = std::jthread([this](const std::stop_token& stop) {
    do {
      try {
        check_miner(stop);
      } catch (const std::exception& error) {
        if (stop.stop_requested()) return;
        const std::lock_guard lock(mutex_);
        if (problem_ != error.what()) {
          log_at(LogLevel::kWarn, name_, ": ", error.what(), "; trying again until it works");
        }
        if (!problem_) since_problem_.lap();
        problem_ = error.what();
      }
    } while (sleep_for(settings_.timing.heartbeat, stop));
  });
}

void MinerLink::leave() {
  thread_ = {};
  const std::lock_guard lock(mutex_);
  for (auto& [role, worker] : workers_) {
    withdraw(role);
    worker.problem = "the daemon is stopping";
  }
}

bool MinerLink::owes_farewell() const {
  const std::lock_guard lock(mutex_);
  return !problem_ && !farewells_.empty();
}

void MinerLink::check_miner(const std::stop_token& stop) {
  const MinerClient::Session session = client_.session(stop);
  // Only this thread writes the session.
  if (session.uuid != miner_session_) {
    const MinerIdentity identity = client_.identify(stop);
    log_at(LogLevel::kInfo, name_, miner_session_.empty() ? " is " : " has restarted, and is ",
           identity.actor, " with ", name_of(identity.sector_size), " sectors, on Lotus ",
           identity.version);
    const std::lock_guard lock(mutex_);
    identity_ = identity;
    miner_session_ = session.uuid;
    admin_tokens_.clear();
    farewells_.clear();
    for (auto& [role, worker] : workers_) worker = {};
  }
  {
    const std::lock_guard lock(mutex_);
    problem_.reset();
  }
  for (const Role role : settings_.roles) {
    try {
      check_worker(role, session.our_host, stop);
    } catch (const Error& error) {
      throw_if_stopped(stop);
      const std::lock_guard lock(mutex_);
      withdraw(role);
      note(role, error.what());
    }
  }
}

void MinerLink::check_worker(Role role, const std::string& our_host, const std::stop_token& stop) {
  const Offer offer = offer_of(role);
  require(!offer.kinds.empty(), ErrorCode::kBusy, offer.obstacles);
  std::unique_lock lock(mutex_);
  // After a broken PoSt call the miner goes through the workers that it had before the call, and
  // panics at one that has left meanwhile. It cannot if the old worker is dropped before we join.
  require(!haunted_.contains(role) || since_start_.elapsed() >= settings_.timing.forgetting,
          ErrorCode::kBusy, "the miner must first drop the worker of the last run, which crashed");
  Registration& worker = workers_.at(role);
  require(role == Role::kSealing || worker.has_joined || !farewells_.contains(role) ||
              worker.since_leaving.elapsed() >= settings_.timing.forgetting,
          ErrorCode::kBusy, "the miner must first drop the worker that has just left");
  // The miner's scheduler does not wake for a new task type, but it does for a new worker.
  const bool offers_more =
      !std::ranges::includes(std::exchange(worker.kinds, offer.kinds), offer.kinds);
  if (!worker.has_joined || offers_more ||
      worker.since_heartbeat.elapsed() > settings_.timing.silence) {
    withdraw(role);
    lock.unlock();
    const auto why_unchecked = role == Role::kSealing ? std::nullopt : check_own_storage(stop);
    if (why_unchecked) {
      log_at(LogLevel::kWarn, name_, ": its storage URLs were not checked: ", *why_unchecked);
    }
    join(role, our_host, stop);
    lock.lock();
  } else if (role != Role::kSealing) {
    lock.unlock();
    watch_own_storage(role, stop);
    lock.lock();
  }
  note(role, offer.obstacles);
}

// A PoSt worker that cannot reach the miner's disks would report all their sectors as faulty, where
// the miner could have proved them by itself. It returns why, if the miner will not list them.
std::optional<std::string> MinerLink::check_own_storage(const std::stop_token& stop) const {
  std::vector<Storage> paths;
  try {
    paths = client_.list_storage(/*only_its_own=*/true, stop);
  } catch (const Error& error) {
    if (error.code() != ErrorCode::kInvalidInput) throw;
    return error.what();
  }
  // The miner serves all of its own paths at the same URLs.
  if (paths.empty()) return std::nullopt;
  if (const auto why = why_unreachable(client_, paths[0], stop)) fail(ErrorCode::kIo, *why);
  return std::nullopt;
}

void MinerLink::watch_own_storage(Role role, const std::stop_token& stop) {
  // Only this thread uses the stopwatch.
  Stopwatch& since_answer = workers_.at(role).since_storage_answered;
  if (since_answer.elapsed() < settings_.timing.probe) return;
  try {
    check_own_storage(stop);
    since_answer.lap();
  } catch (const Error&) {
    if (since_answer.elapsed() >= settings_.timing.probe + settings_.timing.out_of_reach) throw;
  }
}

void MinerLink::join(Role role, const std::string& our_host, const std::stop_token& stop) {
  const std::string uuid = random_uuid();
  const std::string address = address_for_miner(settings_, our_host);
  const std::string url = concat("http://", address, '/', key_, '/', role_name(role), '/', uuid);
  {
    const std::lock_guard lock(mutex_);
    workers_.at(role).uuid = uuid;
  }
  try {
    client_.connect_worker(url, stop);
  } catch (const Error& error) {
    // Without the UUID the message is the same at each attempt, and so is logged only once.
    std::string message = error.what();
    for (size_t at = 0; (at = message.find(uuid)) != std::string::npos;) {
      message.erase(at, uuid.size());
    }
    fail(error.code(), message, "; the miner must be able to reach ", address,
         ", so check lotus.advertise, daemon.allow and the firewall");
  }
  const std::lock_guard lock(mutex_);
  Registration& worker = workers_.at(role);
  worker.has_joined = worker.uuid == uuid;
  worker.since_heartbeat.lap();
  worker.since_storage_answered.lap();
  if (worker.has_joined) {
    log_at(LogLevel::kInfo, name_, ": the ", role_name(role), " worker has joined");
  }
}

MinerLink::Offer MinerLink::offer_of(Role role) const {
  std::unique_lock lock(mutex_);
  if (!identity_) return {};
  const SectorSize size = identity_->sector_size;
  lock.unlock();
  Offer offer;
  for (const ProofKind kind : kinds_of(role)) {
    const std::optional<std::string> why = obstacle_({kind, size});
    if (!why) {
      offer.kinds.push_back(kind);
    } else if (*why != offer.obstacles) {
      offer.obstacles += (offer.obstacles.empty() ? "" : "; ") + *why;
    }
  }
  return offer;
}

void MinerLink::withdraw(Role role) {
  Registration& worker = workers_.at(role);
  if (worker.has_joined) {
    farewells_[role] = worker.uuid;
    worker.since_leaving.lap();
    log_at(LogLevel::kInfo, name_, ": the ", role_name(role), " worker leaves");
  }
  worker.uuid.clear();
  worker.has_joined = false;
}

void MinerLink::note(Role role, const std::string& problem) {
  Registration& worker = workers_.at(role);
  if (!problem.empty() && problem != worker.problem) {
    log_at(LogLevel::kWarn, name_, ": the ", role_name(role), " worker ",
           worker.has_joined ? "offers only some of its tasks: " : "cannot join: ", problem);
  }
  worker.problem = problem;
}

std::optional<uint64_t> MinerLink::actor_id() const {
  const std::lock_guard lock(mutex_);
  return identity_ ? std::optional(identity_->actor_id) : std::nullopt;
}

MinerStatus MinerLink::status() const {
  const std::lock_guard lock(mutex_);
  MinerStatus status{.address = client_.url().text(),
                     .actor = identity_ ? identity_->actor : "",
                     .answers = !problem_,
                     .problem = printable(problem_.value_or(""))};
  status.skipped_sectors = counts_.skipped_sectors;
  status.failed_posts = counts_.failed_posts;
  for (const auto& [role, worker] : workers_) {
    status.workers.push_back(
        {std::string(role_name(role)), worker.has_joined && !problem_, printable(worker.problem)});
  }
  return status;
}

bool MinerLink::knows_admin(const Secret& token) const {
  const std::lock_guard lock(mutex_);
  return admin_tokens_.contains(sha256({as_bytes(token.reveal())}));
}

void MinerLink::remember_admin(const Secret& token) {
  constexpr size_t kMostTokens = 256;
  const std::lock_guard lock(mutex_);
  if (admin_tokens_.size() == kMostTokens) admin_tokens_.clear();
  admin_tokens_.insert(sha256({as_bytes(token.reveal())}));
}

// A miner reads a PoSt worker's task types only once, so leaving is the only way to withdraw them.
std::string MinerLink::answer_heartbeat(Role role, std::string_view uuid) {
  const bool has_work = !offer_of(role).kinds.empty();
  const std::lock_guard lock(mutex_);
  if (workers_.contains(role) && workers_.at(role).uuid == uuid) {
    workers_.at(role).since_heartbeat.lap();
    // Without the miner's API no sector can be found, though the miner could prove them by itself.
    const bool is_cut_off = role != Role::kSealing && problem_ &&
                            since_problem_.elapsed() >= settings_.timing.out_of_reach;
    if (has_work && !is_cut_off) return std::string(uuid);
    withdraw(role);
  }
  if (farewells_.contains(role) && farewells_.at(role) == uuid) farewells_.erase(role);
  haunted_.erase(role);
  return std::string(kNilUuid);
}

std::vector<ProofKind> MinerLink::offered_kinds(Role role, std::string_view uuid) const {
  Offer offer = offer_of(role);
  const std::lock_guard lock(mutex_);
  if (!workers_.contains(role) || workers_.at(role).uuid != uuid) return {};
  // A PoSt worker that listed nothing while it registers would be taken for a sealing worker.
  return role == Role::kSealing ? std::move(offer.kinds) : kinds_of(role);
}

}  // namespace cuzk::lotus
