#include "cuzk/benchmark.h"

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <future>
#include <iostream>

#include "base/host_memory.h"
#include "cuda/cuda_backend.h"
#include "cuzk/benchmark_report.h"
#include "cuzk/device_start.h"
#include "cuzk/key_commands.h"
#include "cuzk/key_sources.h"
#include "cuzk/program.h"
#include "daemon/setup.h"
#include "daemon/signals.h"
#include "engine/engine.h"
#include "filecoin/samples/sample.h"

namespace cuzk {
namespace {

namespace fs = std::filesystem;

// Makes a new folder, which is deleted with all that it holds. By default it is under /var/tmp,
// because /tmp is often in memory and a key takes up to 59 GiB.
class ScratchFolder {
 public:
  ScratchFolder() {
    const char* parent = std::getenv("TMPDIR");
    const fs::path base = parent == nullptr || *parent == '\0' ? "/var/tmp" : parent;
    path_ = base / "cuzk-test-keys-XXXXXX";
    if (mkdtemp(path_.data()) != nullptr) return;
    const std::string cause = std::strerror(errno);
    fail(ErrorCode::kIo, "cannot create a folder for test keys in ", base.string(), ": ", cause,
         "; name one with --test-keys");
  }
  ScratchFolder(const ScratchFolder&) = delete;
  ScratchFolder& operator=(const ScratchFolder&) = delete;
  ~ScratchFolder() {
    std::error_code ignored;
    fs::remove_all(path_, ignored);
  }

  const std::string& path() const { return path_; }

 private:
  std::string path_;
};

bool has_key(const fs::path& folder, CircuitId id) {
  return std::ranges::count(circuits_with_a_key(folder), id) > 0;
}

Milliseconds time_at_once(size_t count, const std::function<JobTimes()>& prove) {
  const Stopwatch stopwatch;
  std::vector<std::future<JobTimes>> proofs(count);
  for (auto& proof : proofs) proof = std::async(std::launch::async, prove);
  for (auto& proof : proofs) proof.get();
  return stopwatch.elapsed();
}

class Benchmark {
 public:
  Benchmark(Config config, const BenchmarkFlags& flags)
      : config_(std::move(config)), flags_(flags), pool_(config_.threads) {}

  BenchmarkReport run(const std::vector<CircuitId>& circuits) {
    BenchmarkReport report{facts()};
    for (const CircuitId id : circuits) {
      try {
        std::ranges::copy(measure(id), std::back_inserter(report.circuits));
      } catch (const std::exception& error) {
        require(!stop_.stop_requested(), ErrorCode::kCancelled, "interrupted");
        std::cerr << name_of(id) << " failed: " << error.what() << '\n';
        report.circuits.push_back({.circuit = id, .failure = error.what()});
      }
    }
    return report;
  }

 private:
  // A card that is missing or full is reported here, before any key is made.
  Facts facts() {
    Facts facts = build_facts();
    facts.emplace_back("host", concat(std::thread::hardware_concurrency(), " cores, ",
                                      format_bytes(host_memory()), " of memory"));
    if (config_.memory_limit != 0) {
      facts.emplace_back("gpus.memory_limit", format_bytes(config_.memory_limit));
    }
    if (config_.backend == BackendKind::kCuda) {
      const CudaCards cards = find_cuda_cards();
      require(!cards.names.empty(), ErrorCode::kDevice, "no card can be used: ", cards.why_none,
              ". To time the CPU, run `cuzk benchmark 2KiB --backend cpu`");
    }
    const Backends devices = make_backends(config_, pool_);
    for (auto& fact : measure_devices(devices)) facts.push_back(std::move(fact));
    facts.emplace_back(
        "method", concat("after a proof that loads the key, ", flags_.runs,
                         " one at a time; then, for sectors a day, ",
                         flags_.runs * devices.all.size(), " at once; every proof was verified"));
    return facts;
  }

  std::vector<CircuitTimes> measure(CircuitId id) {
    if (has_key(config_.param_cache, id)) {
      return time_proofs(id, {config_.param_cache, true, config_.prepared_cache});
    }
    if (flags_.keys.empty() && has_key(kMinersKeyFolder, id)) {
      return time_proofs(id, {kMinersKeyFolder, true});
    }
    std::optional<ScratchFolder> scratch;
    const fs::path folder = flags_.test_keys.empty() ? scratch.emplace().path() : flags_.test_keys;
    std::cerr << "There is no key of " << name_of(id) << " in " << config_.param_cache.string()
              << ", so a test key in " << folder.string() << " stands in for it.\n";
    provide_test_key(id, folder);
    return time_proofs(id, {folder, true});
  }

  void provide_test_key(CircuitId id, const fs::path& folder) {
    const bool prepares = flags_.prepared && class_of(id.kind).gains_from_prepared_key &&
                          !exists(prepared_key_path(folder, {}, id));
    if (!has_key(folder, id)) {
      create_directories(folder);
      const uint64_t needed = wanted_key(id).params.bytes;
      const uint64_t available = fs::space(folder).available;
      require(needed <= available, ErrorCode::kIo, "its test key needs ", format_bytes(needed),
              ", but ", folder.string(), " has only ", format_bytes(available),
              " free; name another folder with --test-keys");
    } else if (!prepares) {
      return;
    }
    const auto start_backend = [this] {
      std::unique_ptr<Backend> backend = std::move(make_backends(config_, pool_).all.front());
      backend->start();
      return backend;
    };
    write_test_keys(id, {folder}, prepares, start_backend, pool_, stop_);
  }

  // Each circuit gets an engine of its own, so that its key has the cards to itself.
  std::vector<CircuitTimes> time_proofs(CircuitId id, const KeyOptions& keys) {
    std::cerr << "Timing " << name_of(id) << " with the key in " << keys.folder.string() << ".\n";
    CircuitTimes times{.circuit = id};
    std::stop_source stop;
    const std::stop_callback on_signal(stop_, [&] { stop.request_stop(); });
    // A daemon would wait for these obstacles to pass, perhaps for ever.
    std::string obstacle;
    const auto give_up = [&](const std::string& why) {
      if (stop.stop_requested()) return;
      obstacle = why;
      stop.request_stop();
    };
    const auto on_event = [&](const Event& event) {
      if (const auto* key = std::get_if<KeyLoaded>(&event)) {
        times.key =
            concat(key->published ? "published" : "test", key->prepared ? ", prepared" : "");
      } else if (const auto* unused = std::get_if<PreparedKeyUnused>(&event)) {
        std::cerr << unused->reason + ". It would be faster with a prepared key.\n";
      } else if (const auto* load = std::get_if<KeyWaitsForRoom>(&event)) {
        give_up(load->why + "; stop what fills the card");
      } else if (const auto* device = std::get_if<DeviceWaiting>(&event)) {
        give_up(device->why + "; stop what fills the card");
      } else if (std::holds_alternative<KeyDownloading>(event)) {
        give_up("its key is still downloading");
      }
    };
    Backends devices = make_backends(config_, pool_);
    const size_t batch = flags_.runs * devices.all.size();
    EngineLimits limits = engine_limits_of(config_);
    limits.kinds_of_device = devices.kinds;
    Engine engine(keys, std::move(devices.all), pool_, on_event, limits);
    Submission submission{.request = make_sample(id, {}, pool_), .ignores_queue_limit = true};
    const auto prove = [&] {
      const auto result = wait_for_reply<JobResult>(
          [&](const auto& reply) { engine.prove(submission, {}, stop.get_token(), reply); });
      if (!result.error) return result.times;
      throw stop.stop_requested() && !stop_.stop_requested() ? Error(ErrorCode::kBusy, obstacle)
                                                             : *result.error;
    };
    times.loading = prove()[JobStage::kKey];
    const auto time_request = [&](CircuitTimes& row) {
      while (row.proofs.size() < flags_.runs) row.proofs.push_back(prove().total);
      // A WinningPoSt answers for a block, and not for a number of sectors.
      if (id.kind != ProofKind::kWinning) row.interval = time_at_once(batch, prove) / batch;
    };
    time_request(times);
    engine.flush_events();
    const EngineStatus status = engine.status();
    if (!status.keys.empty() && status.keys.front().residence.tier != Tier::kHot) {
      times.key += ", partly read from the host";
    }
    // Only a prepared key makes an empty sector faster.
    if (id.kind != ProofKind::kPorep || status.keys.empty() || !status.keys.front().is_prepared)
      return {times};
    CircuitTimes empty{
        .circuit = id, .key = times.key, .loading = times.loading, .is_empty_sector = true};
    submission.request = make_sample(id, {.is_empty = true}, pool_);
    time_request(empty);
    return {times, empty};
  }

  const Config config_;
  const BenchmarkFlags& flags_;
  // The signals must be blocked before the pool starts its threads, so this member comes first.
  const std::stop_token stop_ = stop_on_signal();
  ThreadPool pool_;
};

}  // namespace

Facts measure_devices(const Backends& devices) {
  Facts facts;
  for (size_t i = 0; i < devices.all.size(); ++i) {
    auto [report, text] = start_and_tune(*devices.all[i]);
    if (report.total_bytes != 0) text += concat(", a driver for CUDA ", report.driver);
    facts.emplace_back(concat("device ", i), text);
    if (!report.profile.empty())
      facts.emplace_back(concat("profile of device ", i), report.profile);
  }
  return facts;
}

void run_benchmark(const std::vector<CircuitId>& circuits, const BenchmarkFlags& flags,
                   std::ostream& out) {
  require(flags.runs >= 1 && flags.runs <= 100, ErrorCode::kInvalidInput,
          "--runs must be from 1 to 100");
  require(flags.keys.empty() || fs::is_directory(flags.keys), ErrorCode::kInvalidInput,
          "--keys: ", flags.keys, " is not a folder");
  Config config = read_config(flags.config);
  for (const auto& texts : {config.unknown_keys, config.warnings}) {
    for (const std::string& text : texts) std::cerr << flags.config << ": " << text << '\n';
  }
  if (flags.backend) config.backend = parse_backend_kind(*flags.backend);
  if (!flags.keys.empty()) config.param_cache = flags.keys;
  const BenchmarkReport report = Benchmark(std::move(config), flags).run(circuits);
  out << to_markdown(report);
  const auto failed = std::ranges::count_if(
      report.circuits, [](const CircuitTimes& times) { return times.proofs.empty(); });
  require(failed == 0, ErrorCode::kInvalidInput, failed, " of ", circuits.size(),
          " kinds could not be timed");
}

}  // namespace cuzk
