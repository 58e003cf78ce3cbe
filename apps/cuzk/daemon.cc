#include "cuzk/daemon.h"

#include <csignal>
#include <cstdio>

#include "cpu/cpu_backend.h"
#include "cuda/cuda_backend.h"
#include "cuzk/signals.h"
#include "cuzk/version.h"
#include "engine/preloader.h"
#include "server/event_log.h"
#include "server/metrics.h"
#include "server/server.h"
#include "server/timing_lines.h"

namespace cuzk {
namespace {

std::string_view environment(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? "" : value;
}

// Installations whose unit names the default file need not have one.
Config load_config(const DaemonFlags& flags) {
  const bool absent = flags.config == kDefaultConfigPath && !std::filesystem::exists(flags.config);
  Config config = absent ? Config{} : parse_config(read_file(flags.config), flags.config);
  if (flags.listen) config.listen = Address::parse(*flags.listen);
  if (flags.log_level) config.log_level = parse_log_level(*flags.log_level);
  const std::string_view filter = environment("RUST_LOG");
  if (!filter.empty()) config.log_level = parse_log_level(filter);

  set_log_level(config.log_level);
  if (config.json_log) use_json_log();
  std::istringstream build(kBuildDescription);
  for (std::string line; std::getline(build, line);) log_at(LogLevel::kInfo, line);
  if (absent) log_at(LogLevel::kWarn, flags.config, " does not exist; using the defaults");
  for (const std::string& text : config.warnings) log_at(LogLevel::kWarn, flags.config, ": ", text);
  for (const std::string& text : config.notices) log_at(LogLevel::kInfo, flags.config, ": ", text);
  for (const char* name : {"FIL_PROOFS_PARAMETER_CACHE", "CUZK_GPU_THREADS", "CUZK_DISABLE_PCE",
                           "CUZK_DISABLE_SPLIT_PROVE", "CUZK_VALIDATE_PARTITIONS"}) {
    if (!environment(name).empty())
      log_at(LogLevel::kInfo, "the variable ", name, " has no effect");
  }
  for (const std::string& line : describe(config)) log_at(LogLevel::kInfo, "setting ", line);
  return config;
}

std::unique_ptr<Backend> make_backend(const Config& config, ThreadPool& pool) {
  if (config.backend == BackendKind::kCpu) return make_cpu_backend(pool);
  const CudaCards cards = find_cuda_cards();
  require(!cards.names.empty(), ErrorCode::kDevice, "gpus.backend is \"cuda\", but no card can be ",
          "used: ", cards.why_none, ". To prove on the CPU, set gpus.backend = \"cpu\"");
  const int ordinal = config.devices.empty() ? 0 : config.devices.front();
  require(static_cast<size_t>(ordinal) < cards.names.size(), ErrorCode::kInvalidInput,
          "gpus.devices names card ", ordinal, ", but the last is ", cards.names.size() - 1);
  if ((config.devices.empty() ? cards.names.size() : config.devices.size()) > 1) {
    log_at(LogLevel::kWarn, "one daemon drives one card; using card ", ordinal, " alone");
  }
  return make_cuda_backend({.ordinal = ordinal, .memory_limit = config.memory_limit});
}

// False if stopped.
bool sleep_a_second(const std::stop_token& stop) {
  std::mutex mutex;
  std::unique_lock lock(mutex);
  std::condition_variable_any().wait_for(lock, stop, std::chrono::seconds(1), [] { return false; });
  return !stop.stop_requested();
}

void serve_until_stopped(const Config& config, Engine& engine, Metrics& metrics,
                         const std::stop_token& stop) {
  const Server server(config.listen, engine, metrics);
  Preloader preloader(engine, config.preload, config.backend == BackendKind::kCuda, log_event);
  preloader.poll(stop);
  if (!stop.stop_requested()) {
    log_at(LogLevel::kInfo, "cuzk-daemon ready on ", server.address().text());
  }
  while (sleep_a_second(stop)) preloader.poll(stop);
  log_at(LogLevel::kInfo, "stopping: finishing the accepted jobs, for at most ",
         config.shutdown_grace.count() / 1000, " s");
  engine.jobs().drain(config.shutdown_grace);
}

}  // namespace

void run_daemon(const DaemonFlags& flags) {
  const std::stop_source stop;
  const std::stop_callback follow_signal(stop_on_signal(), [&] { stop.request_stop(); });
  // Losing the log's reader is no reason to lose proofs.
  static_cast<void>(std::signal(SIGPIPE, SIG_IGN));
  const Config config = load_config(flags);

  ThreadPool pool(config.threads);
  std::vector<std::unique_ptr<Backend>> backends;
  backends.push_back(make_backend(config, pool));
  log_at(LogLevel::kInfo, "proving on ", backends.front()->name(), " with the keys in ",
         config.param_cache.string());
  const Stopwatch since_start;
  Metrics metrics;
  std::atomic<bool> no_device_left = false;
  const auto on_event = [&](const Event& event) {
    log_event(event);
    metrics.record(event);
    static_cast<void>(std::fputs(timing_lines(event, since_start.elapsed()).c_str(), stderr));
    const auto* lost = std::get_if<DeviceLost>(&event);
    if (lost == nullptr || lost->devices_left > 0) return;
    no_device_left = true;
    stop.request_stop();
  };
  Engine engine(
      {config.param_cache, config.allow_test_keys, config.prepared_cache}, std::move(backends),
      pool, on_event,
      {{.jobs_of_a_kind = config.queue_limit}, host_budget_of(config), stall_limit_of(config)});
  serve_until_stopped(config, engine, metrics, stop.get_token());
  if (no_device_left) {
    log_at(LogLevel::kError, "exiting, since no device is left");
    std::_Exit(1);  // The destructors would wait for a stalled one.
  }
}

}  // namespace cuzk
