#include "daemon/daemon.h"

#include <malloc.h>

#include <csignal>

#include "base/file.h"
#include "daemon/lotus_port.h"
#include "daemon/reload.h"
#include "daemon/remembering.h"
#include "daemon/restart_rule.h"
#include "daemon/setup.h"
#include "daemon/signals.h"
#include "daemon/status_port.h"
#include "daemon/stopping.h"
#include "observe/event_log.h"
#include "observe/timing_lines.h"

namespace cuzk {
namespace {

std::string_view environment(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? "" : value;
}

// The flags beat the file, and RUST_LOG beats both. If RUST_LOG is ignored, `unread_filter` says
// why.
Config with_overrides(Config config, const DaemonFlags& flags, std::string& unread_filter) {
  if (flags.listen)
    config.listen = naming("--listen", [&] { return Address::parse(*flags.listen); });
  if (flags.log_level)
    config.log_level = naming("--log-level", [&] { return parse_log_level(*flags.log_level); });
  // RUST_LOG has forms that we cannot read, and a unit that sets one of those must still start.
  try {
    const std::string_view filter = environment("RUST_LOG");
    if (!filter.empty()) config.log_level = parse_log_level(filter);
  } catch (const Error& error) {
    unread_filter = error.what();
  }
  return config;
}

void log_warnings(const Config& config, const std::string& file_name) {
  for (const auto& texts : {config.unknown_keys, config.warnings}) {
    for (const std::string& text : texts) log_at(LogLevel::kWarn, file_name, ": ", text);
  }
}

Config load_config(const DaemonFlags& flags, const Facts& build) {
  std::string unread_filter;
  Config config = with_overrides(read_config(flags.config), flags, unread_filter);
  set_log_level(config.log_level);
  if (config.json_log) use_json_log();
  for (const auto& [name, value] : build) log_at(LogLevel::kInfo, name, ": ", value);
  log_warnings(config, flags.config);
  for (const std::string& text : config.notices) log_at(LogLevel::kInfo, flags.config, ": ", text);
  if (!unread_filter.empty()) log_at(LogLevel::kWarn, "ignoring RUST_LOG: ", unread_filter);
  if (circuits_with_a_key(config.param_cache).empty())
    log_at(LogLevel::kWarn, advice_without_keys(config));
  for (const char* name : {"FIL_PROOFS_PARAMETER_CACHE", "CUZK_GPU_THREADS", "CUZK_DISABLE_PCE",
                           "CUZK_DISABLE_SPLIT_PROVE", "CUZK_VALIDATE_PARTITIONS"}) {
    if (!environment(name).empty())
      log_at(LogLevel::kInfo, "the variable ", name, " has no effect");
  }
  for (const auto& [key, value] : describe(config))
    log_at(LogLevel::kInfo, "setting ", key, " = ", value);
  return config;
}

class Daemon {
 public:
  Daemon(const DaemonFlags& flags, const Facts& build)
      : flags_(flags), config_(load_config(flags, build)), pool_(config_.threads) {
    observer_.record_start(build, pool_.size(), lasting_conditions(config_, build));
    observer_.record_settings(describe(config_));
  }

  void request_stop() const { stop_.request_stop(); }

  void serve(BackendMaker make_backends) {
    const std::stop_callback bound_the_stop(stop_.get_token(), [this] {
      exit_after(grace_.load() + kCancelTime, "a device or a disk does not answer");
    });
    Access access = access_of(config_);
    if (auto folder = start_remembering(config_, observer_)) folder_.emplace(std::move(*folder));
    std::optional<LotusPort> lotus;
    if (config_.lotus) lotus.emplace(config_, *folder_);
    std::optional<Sockets> inherited = Sockets::inherit();
    const bool hands_over = inherited.has_value();
    Sockets sockets = inherited ? std::move(*inherited) : Sockets::bind(config_.listen);
    const std::string where = sockets.address.text() + (hands_over ? " (from systemd)" : "");
    const std::string wanted = config_.listen.text();
    if (hands_over && wanted != sockets.address.text() && wanted != Config().listen.text()) {
      log_at(LogLevel::kWarn, "daemon.listen is ", wanted,
             ", but systemd's socket replaces it; change ListenStream= in cuzk.socket instead");
    }
    if (!sockets.is_local && access.allowed.admits_everyone() && !access.tls) {
      log_at(LogLevel::kWarn, "anyone who can reach ", where, " can send work; set daemon.allow");
    }
    Server server(std::move(sockets), access, readiness_, observer_);
    log_at(LogLevel::kInfo, "listening on ", where);
    std::optional<StatusPort> status_port;
    if (config_.status_listen) {
      status_port.emplace(*config_.status_listen, access.allowed, config_.status_origins,
                          readiness_, observer_);
    }

    Backends backends = make_backends(config_, pool_);
    const size_t devices = backends.all.size();
    EngineLimits limits = engine_limits_of(config_);
    limits.kinds_of_device = backends.kinds;
    limits.holds_requests = folder_.has_value();
    observer_.watch_cards(std::move(backends.uuids));
    has_fallback_ = limits.last_is_fallback = backends.fallback != nullptr;
    if (has_fallback_) backends.all.push_back(std::move(backends.fallback));
    KeyOptions keys = key_options_of(config_);
    keys.checks_contents = true;
    Engine& engine = engine_.emplace(
        std::move(keys), std::move(backends.all), pool_,
        [this](const Event& event) { on_event(event); }, limits);
    readiness_.attach(engine);
    if (lotus) lotus->start(engine, devices, access.allowed, observer_);
    engine.keep_loaded(config_.preload, config_.backend == BackendKind::kCuda, [this, where] {
      if (stop_.stop_requested()) return;
      readiness_.enter(Readiness::Phase::kReady);
      log_at(LogLevel::kInfo, "cuzk-daemon ready on ", where);
    });
    while (sleep_for(kPause, stop_.get_token())) {
      if (take_hangup()) reload(server, access.allowed);
      if (!engine.counts().unfinished.empty() || engine.admission().granted_bytes() > 0) continue;
      // Without this, each of the allocator's arenas would keep its peak memory for ever.
      if (has_garbage_.exchange(false)) malloc_trim(0);
      if (restart_.is_due(uptime_.elapsed())) request_stop();
    }

    readiness_.enter(Readiness::Phase::kStopping);
    log_at(LogLevel::kInfo, "stopping: finishing the accepted jobs, for at most ",
           config_.shutdown_grace.count() / 1000, " s");
    const bool has_no_card = restart_.has_no_card();
    const StopPlan plan{.delay = has_no_card ? Milliseconds() : config_.shutdown_delay,
                        .grace = config_.shutdown_grace,
                        .hands_over = hands_over};
    stop_serving(server, engine, plan, [&] {
      if (lotus) lotus->leave(has_no_card ? Milliseconds() : plan.grace);
    });
    // The jobs that failed with a device are those most worth keeping, and no destructor runs then.
    observer_.flush_history(kHistoryTime);
  }

  bool has_lost_a_device() const { return has_lost_a_device_; }
  bool has_no_device_left() const { return restart_.has_no_card(); }

 private:
  // Cancelled jobs have this long to end. With the default grace it stays under the 90 s after
  // which systemd kills a service.
  static constexpr std::chrono::seconds kCancelTime{8};
  static constexpr std::chrono::seconds kHistoryTime{2};
  static constexpr std::chrono::seconds kPause{1};

  // Every file is read before anything changes. A missing file is an error even at the default
  // path.
  void reload(Server& server, AllowList& allowed) try {
    const std::string& path = flags_.config;
    std::string unread_filter;  // It was logged at the start.
    const Config wanted =
        with_overrides(parse_config(read_file(path), path), flags_, unread_filter);
    Reload plan = plan_reload(config_, wanted);
    const std::optional<MutualTls> tls = access_of(plan.config).tls;

    // These lines are logged at whichever of the old and the new level shows more.
    set_log_level(std::min(config_.log_level, wanted.log_level));
    config_ = std::move(plan.config);
    grace_ = config_.shutdown_grace;
    allowed.replace(config_.allow);
    if (tls) server.use_tls(*tls);
    observer_.record_settings(describe(config_));
    engine_->reconfigure(config_.queue_limit, config_.required, config_.preload);
    observer_.record_reload(plan.needs_restart);
    log_warnings(wanted, path);
    for (const std::string& text : plan.changed) log_at(LogLevel::kInfo, "changed ", text);
    for (const std::string& text : plan.needs_restart) {
      log_at(LogLevel::kWarn, "it takes a restart to change ", text);
    }
    log_at(LogLevel::kInfo, "reloaded ", path, tls ? " and the TLS files" : "");
    set_log_level(config_.log_level);
  } catch (const std::exception& error) {
    observer_.record_failed_reload(error.what());
    log_at(LogLevel::kError, "the reload changed nothing: ", error.what());
  }

  void on_event(const Event& event) {
    log_event(event, observer_.record(event));
    write_to_standard_error(timing_lines(event));
    if (std::holds_alternative<JobFinished>(event)) has_garbage_ = true;
    restart_.note(event);
    const auto* lost = std::get_if<DeviceLost>(&event);
    if (lost == nullptr) return;
    has_lost_a_device_ = true;
    if (lost->devices_left > 0) return;
    if (!has_fallback_) return request_stop();
    log_at(LogLevel::kError, "no card is left, so PoSts are proved on the CPU and sealing fails");
  }

  const DaemonFlags flags_;
  Config config_;  // Only the main thread uses it.
  // The signals' thread reads this copy.
  std::atomic<Milliseconds> grace_ = config_.shutdown_grace;
  const std::stop_source stop_;
  const Stopwatch uptime_{};
  bool has_fallback_ = false;  // It is set before the engine starts.
  std::atomic<bool> has_lost_a_device_ = false;
  RestartRule restart_;
  std::atomic<bool> has_garbage_ = false;
  ThreadPool pool_;
  std::optional<StateFolder> folder_;  // Its lock must outlast the history in `observer_`.
  Readiness readiness_;
  Observer observer_{readiness_};
  std::optional<Engine> engine_;
};

}  // namespace

void run_daemon(const DaemonFlags& flags, const Facts& build, BackendMaker make_backends) try {
  hold_hangups();
  const std::stop_token signalled = stop_on_signal();
  // Losing the log's reader, or reaching a limit on the size of files, is no reason to lose proofs.
  for (const int number : {SIGPIPE, SIGXFSZ}) static_cast<void>(std::signal(number, SIG_IGN));
  write_lines_in_background();
  static_cast<void>(std::atexit(flush_lines));
  Daemon daemon(flags, build);
  const std::stop_callback follow_signal(signalled, [&] { daemon.request_stop(); });
  daemon.serve(make_backends);
  if (daemon.has_no_device_left()) log_at(LogLevel::kError, "exiting, since no device is left");
  // The destructors would wait for a device that has stalled.
  if (daemon.has_lost_a_device()) exit_now(daemon.has_no_device_left() ? 1 : 0);
} catch (const std::exception&) {
  flush_lines();  // The log's last lines come before the error that main prints.
  throw;
}

}  // namespace cuzk
