#include "cuzk/daemon.h"

#include <csignal>
#include <latch>

#include "cpu/cpu_backend.h"
#include "cuda/cuda_backend.h"
#include "cuzk/signals.h"
#include "cuzk/version.h"
#include "engine/engine.h"
#include "filecoin/quote.h"
#include "server/event_log.h"
#include "server/server.h"

namespace cuzk {
namespace {

// Installations whose unit names the default file need not have one.
Config load_config(const DaemonFlags& flags) {
  const bool absent = flags.config == kDefaultConfigPath && !std::filesystem::exists(flags.config);
  Config config = absent ? Config{} : parse_config(read_file(flags.config), flags.config);
  if (flags.listen) config.listen = Address::parse(*flags.listen);
  if (flags.log_level) config.log_level = parse_log_level(*flags.log_level);

  set_log_level(config.log_level);
  std::istringstream build(kBuildDescription);
  for (std::string line; std::getline(build, line);) log_at(LogLevel::kInfo, line);
  if (absent) log_at(LogLevel::kWarn, flags.config, " does not exist; using the defaults");
  for (const std::string& key : config.ignored_keys) {
    log_at(LogLevel::kWarn, flags.config, ": ignoring ", quote(key), ", which has no effect");
  }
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

// A key that is still downloading must not keep the daemon from serving the others.
void preload_keys(Engine& engine, const Config& config, const std::stop_token& stop) {
  for (const CircuitId id : config.preload) {
    try {
      engine.preload(id, stop);
    } catch (const Error& error) {
      if (stop.stop_requested()) return;
      log_at(LogLevel::kError, "cannot preload ", name_of(id), ": ", error.what());
    }
  }
}

void wait_for(const std::stop_token& stop) {
  std::latch stopped(1);
  const std::stop_callback wake(stop, [&] { stopped.count_down(); });
  stopped.wait();
}

}  // namespace

void run_daemon(const DaemonFlags& flags) {
  const std::stop_token stop = stop_on_signal();
  // Losing the log's reader is no reason to lose proofs.
  static_cast<void>(std::signal(SIGPIPE, SIG_IGN));
  const Config config = load_config(flags);

  ThreadPool pool(config.threads);
  std::vector<std::unique_ptr<Backend>> backends;
  backends.push_back(make_backend(config, pool));
  log_at(LogLevel::kInfo, "proving on ", backends.front()->name(), " with the keys in ",
         config.param_cache.string());
  Engine engine({config.param_cache, config.allow_test_keys, config.prepared_cache},
                std::move(backends), pool, log_event);

  const Server server(config.listen, engine);
  preload_keys(engine, config, stop);
  if (!stop.stop_requested()) {
    log_at(LogLevel::kInfo, "cuzk-daemon ready on ", server.address().text());
  }
  wait_for(stop);
  log_at(LogLevel::kInfo, "stopping");
}

}  // namespace cuzk
