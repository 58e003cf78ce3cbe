#include "cuzk/doctor.h"

#include <unistd.h>

#include <algorithm>
#include <iomanip>

#include "base/host_memory.h"
#include "circuits/circuits.h"
#include "cuda/cuda_backend.h"
#include "cuzk/device_start.h"
#include "cuzk/program.h"
#include "daemon/setup.h"
#include "engine/keys/key_folder.h"
#include "engine/scheduler.h"
#include "filecoin/published_keys.h"
#include "filecoin/samples/sample.h"
#include "frontends/lotus/checkup.h"
#include "r1cs/row_shifts.h"

namespace cuzk {
namespace {

// Whether only this machine can reach the address. It is judged by its text, because resolving a
// name could open a socket.
bool looks_local(const Address& address) try {
  if (address.is_unix() || address.host == "localhost") return true;
  std::string host = address.host;
  std::erase_if(host, [](char c) { return c == '[' || c == ']'; });
  return AddressRange::parse(host).is_loopback();
} catch (const Error&) {  // The host is a name other than localhost.
  return false;
}

// The bytes of a key's files that a proof reads, when `resident` bytes are on the card.
uint64_t streamed_bytes(const KeyFile& file, uint64_t resident) {
  uint64_t bytes = 0;
  for (const KeyVector vector : kKeyVectors) {
    if (vector != KeyVector::kB1) bytes += file.count(vector) * file.layout()[vector].point_bytes;
  }
  return bytes - std::min(bytes, resident);
}

class Doctor {
 public:
  Doctor(Config config, std::ostream& out)
      : config_(std::move(config)), out_(out), pool_(config_.threads) {}

  void examine(CardUse use) {
    const bool proves = use == CardUse::kProves;
    out_ << "Settings\n";
    for (const std::string& text : config_.unknown_keys) fault(text);
    for (const std::string& text : config_.warnings) warn(text);
    for (const std::string& text : config_.notices) ok(text);
    attempt("", [&] { check_access(); });
    attempt("daemon.state_dir", [&] { check_state_folder(); });
    out_ << "Memory\n";
    ok(format_bytes(host_memory()), " may be used; the budget is ",
       format_bytes(host_budget_of(config_)), ", of which ", format_bytes(pinned_limit_of(config_)),
       " may hold points that do not fit a card");
    out_ << "Devices\n";
    attempt("", [&] { use == CardUse::kNone ? list_cards() : start_devices(); });
    out_ << "Keys in " << config_.param_cache.string() << '\n';
    check_keys(proves);
    if (config_.lotus) check_lotus();
    if (proves) out_ << "Proofs\n";
    for (size_t i = 0; proves && i < devices_.size(); ++i) prove_on(i);
    require(faults_ == 0, ErrorCode::kInvalidInput, faults_,
            faults_ == 1 ? " thing needs" : " things need", " fixing");
    out_ << "Nothing needs fixing.\n";
  }

 private:
  struct StartedBackend {
    std::string label;
    std::unique_ptr<Backend> backend;
    std::set<ProofKind> kinds;  // Empty means all.

    bool takes(ProofKind kind) const { return kinds.empty() || kinds.contains(kind); }
  };

  void say(const char* verdict, const std::string& text) {
    out_ << "  " << std::left << std::setw(6) << verdict << printable(text) << std::endl;
  }
  void ok(const auto&... parts) { say("ok", concat(parts...)); }
  void warn(const auto&... parts) { say("note", concat(parts...)); }
  void fault(const auto&... parts) {
    ++faults_;
    say("FIX", concat(parts...));
  }
  void attempt(const std::string& subject, const std::function<void()>& body) try {
    body();
  } catch (const std::exception& error) {
    fault(subject, subject.empty() ? "" : ": ", error.what());
  }

  void check_access() {
    const Access access = access_of(config_);
    std::filesystem::path folder = std::filesystem::path(config_.listen.socket).parent_path();
    while (folder.has_relative_path() && !exists(folder)) folder = folder.parent_path();
    require(folder.empty() || is_directory(folder), ErrorCode::kInvalidInput,
            "daemon.listen: ", folder.string(), " is not a folder");
    ok("it is set to listen on ", config_.listen.text(), access.tls ? " with mutual TLS" : "");
    if (!looks_local(config_.listen) && access.allowed.admits_everyone() && !access.tls) {
      warn("anyone who can reach it can send work; set daemon.allow");
    }
    if (config_.status_listen && !looks_local(*config_.status_listen) &&
        access.allowed.admits_everyone()) {
      warn("anyone who can reach ", config_.status_listen->text(),
           " can read the status; set daemon.allow, or put daemon.status_listen on 127.0.0.1");
    }
  }

  // It neither creates nor locks the folder, which may be a running daemon's.
  void check_state_folder() {
    if (config_.state_dir.empty())
      return warn("daemon.state_dir is not set, so no history is kept");
    std::filesystem::path folder = absolute(config_.state_dir);
    for (std::error_code unknown; !exists(symlink_status(folder, unknown));)
      folder = folder.parent_path();
    if (const auto found = why_unreachable(folder)) fail(ErrorCode::kIo, found->why);
    // The kernel's own file systems hold no blocks, and let not even root create a folder.
    require(is_directory(folder) && access(folder.c_str(), W_OK | X_OK) == 0 &&
                space(folder).capacity > 0,
            ErrorCode::kIo, folder.string(), " is not a folder that this user can write to");
    ok("the history", config_.lotus ? " and the sealing calls are" : " is", " kept in ",
       config_.state_dir.string());
  }

  // Asking the driver for the cards' names takes none of their memory.
  void list_cards() {
    if (config_.backend == BackendKind::kCuda) {
      const CudaCards cards = find_cuda_cards();
      require(!cards.names.empty(), ErrorCode::kDevice, "no card can be used: ", cards.why_none);
      ok("the driver is for CUDA ", cards.driver);
      for (size_t i = 0; i < cards.names.size(); ++i) ok("card ", i, ": ", cards.names[i]);
    }
    warn("no device was started, so neither its settings nor the keys' fit on it were checked");
  }

  void start_devices() {
    Backends made = make_backends(config_, pool_);
    std::vector<std::unique_ptr<Backend>>& backends = made.all;
    if (config_.backend == BackendKind::kCuda)
      ok("the driver is for CUDA ", find_cuda_cards().driver);
    for (size_t i = 0; i < backends.size(); ++i) {
      const std::string label = concat("device ", i);
      attempt(label + ", " + backends[i]->name(), [&] {
        const auto [report, description] = start_and_tune(*backends[i]);
        ok(label, ": ", description);
        if (!report.profile.empty()) ok(label, ": ", report.profile);
        // The least size includes the driver's share, which this process has already taken.
        if (report.total_bytes != 0 && report.free_bytes + kContextBytes < kLeastCardBytes) {
          warn(label, ": 32 and 64 GiB sectors need ", format_bytes(kLeastCardBytes),
               " of free card memory, which an 8 GB card has when no other program uses it");
        }
        devices_.push_back({label, std::move(backends[i]), made.kinds[i]});
      });
    }
  }

  void check_keys(bool proves) {
    const std::vector<CircuitId> ids = circuits_with_a_key(config_.param_cache);
    if (ids.empty()) fault(advice_without_keys(config_));
    for (const auto& [setting, listed] :
         {std::pair("srs.preload", &config_.preload), {"srs.require", &config_.required}}) {
      for (const CircuitId id : *listed) {
        if (std::ranges::count(ids, id) == 0)
          fault(setting, " names ", name_of(id), ", whose key is not there");
      }
    }
    for (const ProofKind kind : kProofKinds) {
      if (!ids.empty() && std::ranges::count(ids, kind, &CircuitId::kind) == 0)
        warn("there is no ", name_of(kind), " key, so that kind cannot be proved");
    }
    for (const CircuitId id : ids) attempt(name_of(id), [&] { check_key(id, proves); });
    check_page_cache();
  }

  // A short file that was written a moment ago is watched until it grows or counts as damaged.
  KeyFiles look_at(CircuitId id) {
    const KeyFiles first = folder_.look(id);
    KeyFiles files = first;
    while (files.is_growing && files.stamp == first.stamp) {
      sleep_for(std::chrono::milliseconds(200), {});
      files = folder_.look(id);
    }
    return files;
  }

  void check_key(CircuitId id, bool proves) {
    const std::string name = name_of(id);
    const KeyOptions options = key_options_of(config_);
    const KeyFiles files = look_at(id);
    require(!files.is_unreachable && !files.has_stalled, ErrorCode::kKey, files.reason);
    if (files.state == KeyState::kDownloading) {
      require(!proves, ErrorCode::kKey, "it is still downloading; try again when it is whole");
      return warn(name, ": it is still downloading: ", files.reason);
    }
    if (files.has_old_marker) {
      warn(name, ": an old .aria2 file lies beside it; delete that if `cuzk keys check` passes");
    }
    const OpenedKey key =
        open_key(options, id, [&] { return std::make_shared<Circuit>(record_circuit(id)); });
    if (!key.is_published) warn(name, ": it is a test key, whose proofs the network rejects");
    if (!key.why_not_prepared.empty()) {
      warn(name, ": ", key.why_not_prepared, "; `cuzk keys prepare ", name_of(id.kind), ' ',
           name_of(id.size), " --keys ", config_.param_cache.string(), "` makes it faster");
    }
    if (id.kind == ProofKind::kPorep && key.prepared && !key.prepared->shifts().has_runs()) {
      warn(name,
           ": an earlier version prepared it; remove the .prepared file and prepare it again to "
           "prove empty sectors faster");
    }
    const KeyFile& file = key.prepared ? *key.prepared : *key.plain;
    const auto takes_it = [&](const StartedBackend& device) { return device.takes(id.kind); };
    if (!devices_.empty() && std::ranges::none_of(devices_, takes_it)) {
      const std::string text = name + ": the kinds of [[gpus.card]] leave it no device";
      std::ranges::count(config_.required, id) > 0 ? fault(text) : warn(text);
    }
    for (const StartedBackend& device : devices_) {
      if (!takes_it(device)) continue;
      const WitnessForm form = device.backend->prefers_outline(*key.circuit) ? WitnessForm::kOutline
                                                                             : WitnessForm::kWhole;
      const uint64_t needed = shape_of(id).partitions * Witness::bytes_for(*key.circuit, form);
      const auto lack = lack_of_host_memory(id.kind, needed, limits_.host_bytes);
      if (lack) throw Error(*lack);
      const auto [bytes, tier] = device.backend->forecast(file, use_of(id));
      ok(name, key.prepared ? ", prepared" : "", ": alone on ", device.label, ", ",
         format_bytes(bytes), " will be resident",
         tier == Tier::kHot ? ", which is all of it" : "; each proof reads the rest from the host");
      if (tier != Tier::kHot) streamed_[id] = std::max(streamed_[id], streamed_bytes(file, bytes));
    }
    sound_.push_back(id);
  }

  // Keys that share a card each have less of it, so the total is a lower bound.
  void check_page_cache() {
    uint64_t total = 0;
    bool has_warned = false;
    for (const auto& [id, bytes] : streamed_) {
      total += bytes;
      const auto lack = lack_of_page_cache(bytes, host_memory());
      if (lack) warn(name_of(id), ": ", *lack);
      has_warned = has_warned || lack;
    }
    const auto lack = lack_of_page_cache(total, host_memory());
    if (lack && !has_warned) warn("if these keys are used in turn, ", *lack);
  }

  void check_lotus() {
    out_ << "Lotus\n";
    const auto has_key = [this](CircuitId id) { return std::ranges::count(sound_, id) > 0; };
    for (const lotus::MinerAddress& miner : config_.lotus->miners) {
      out_ << "Miner " << miner.url.text() << std::endl;
      for (const lotus::Finding& finding : examine_miner(miner, config_.lotus->roles, has_key)) {
        finding.is_fault ? fault(finding.text) : ok(finding.text);
      }
    }
  }

  // Proves a sample with each sound key on one device. Where a daemon would wait for memory, the
  // doctor reports the shortage and goes on to the next key.
  void prove_on(size_t index) {
    std::stop_source stop;
    std::string waits_for;
    const auto on_event = [&](const Event& event) {
      if (const auto* waiting = std::get_if<KeyWaitsForRoom>(&event)) {
        waits_for = waiting->why;
        stop.request_stop();
      }
      if (const auto* unused = std::get_if<PreparedKeyUnused>(&event);
          unused != nullptr && !unused->is_missing) {
        warn(unused->reason);
      }
    };
    std::vector<std::unique_ptr<Backend>> one;
    one.push_back(std::move(devices_[index].backend));
    Engine engine(key_options_of(config_), std::move(one), pool_, on_event, limits_);
    for (const CircuitId id : sound_) {
      if (!devices_[index].takes(id.kind)) continue;
      attempt(name_of(id) + " on " + devices_[index].label, [&] {
        stop = {};
        const auto result = wait_for_reply<JobResult>([&](const auto& reply) {
          engine.prove({.request = make_sample(id, {}, pool_)}, {}, stop.get_token(), reply);
        });
        wait_for_reply<std::optional<uint64_t>>(
            [&](const auto& reply) { engine.evict(id, {}, reply); });
        engine.flush_events();
        require(!stop.stop_requested(), ErrorCode::kBusy, "not tried: ", waits_for,
                "; stop what fills the card");
        if (result.error) throw Error(*result.error);
        const Milliseconds loading = result.times[JobStage::kKey];
        ok(name_of(id), " on ", devices_[index].label, ": proved and verified in ",
           whole_ms(result.times.total - loading), " ms, after ", whole_ms(loading),
           " ms for the key");
      });
    }
  }

  const Config config_;
  std::ostream& out_;
  ThreadPool pool_;
  KeyFolder folder_{key_options_of(config_), Clock::real()};
  const EngineLimits limits_ = engine_limits_of(config_);
  std::vector<StartedBackend> devices_;
  std::vector<CircuitId> sound_;
  std::map<CircuitId, uint64_t> streamed_;  // On the card that holds the least of each key.
  size_t faults_ = 0;
};

}  // namespace

void run_doctor(const std::string& config_path, CardUse use, std::ostream& out) {
  Doctor(read_config(config_path), out).examine(use);
}

}  // namespace cuzk
