#include "observe/metrics.h"

#include <algorithm>
#include <iomanip>
#include <utility>

#include "base/log.h"

namespace cuzk {
namespace {

void declare(std::ostream& out, const char* name, const char* type, const char* help) {
  out << "# HELP " << name << ' ' << help << "\n# TYPE " << name << ' ' << type << '\n';
}

template <class Number>
void write_one(std::ostream& out, const char* name, const char* type, const char* help,
               Number value) {
  declare(out, name, type, help);
  out << name << ' ' << value << '\n';
}

std::string label_of(ProofKind kind) {
  std::string name = api_name_of(kind);
  std::ranges::replace(name, '-', '_');
  return "proof_kind=\"" + name + '"';
}

void write_health(std::ostream& out, const Snapshot& now) {
  const Health& health = now.engine.health;
  const auto for_each_circuit = [&](const auto& body) {
    for (const CircuitId id : now.circuits_of_interest()) {
      body("{circuit_id=\"" + name_of(id) + '"', id, health.circuits.at(id));
    }
  };
  declare(out, "cuzk_key_state", "gauge", "1 for the state that a circuit's key is in.");
  for_each_circuit([&](const std::string& labels, CircuitId, const CircuitHealth& circuit) {
    for (const std::string_view state : kKeyStateNames) {
      out << "cuzk_key_state" << labels << ",state=\"" << state << "\"} "
          << (state == name_of(circuit.state)) << '\n';
    }
  });
  const auto write_flags = [&](const char* name, const char* help, const auto& flag_of) {
    declare(out, name, "gauge", help);
    for_each_circuit([&](const std::string& labels, CircuitId id, const CircuitHealth& circuit) {
      out << name << labels << "} " << flag_of(id, circuit) << '\n';
    });
  };
  write_flags("cuzk_circuit_provable", "1 while a circuit has a usable key and a device.",
              [&](CircuitId id, auto&) { return health.can_prove(id); });
  write_flags("cuzk_circuit_required", "1 if srs.require lists the circuit.",
              [](CircuitId, auto& circuit) { return circuit.is_required; });
  write_flags("cuzk_key_download_stalled", "1 while nothing writes to an unfinished download.",
              [](CircuitId, auto& circuit) { return circuit.has_stalled; });
  write_flags("cuzk_key_gone", "1 while the files of a key that has been in use are not there.",
              [&](CircuitId id, auto&) { return now.key_is_gone(id); });
}

void write_cards(std::ostream& out, const std::vector<EngineStatus::Device>& devices) {
  const auto write = [&](const char* name, const char* help, uint64_t DeviceReport::*which) {
    declare(out, name, "gauge", help);
    for (const EngineStatus::Device& device : devices) {
      out << name << "{device=\"" << device.index << "\"} " << device.report.*which << '\n';
    }
  };
  write("cuzk_gpu_memory_total_bytes", "The memory of a device's card.",
        &DeviceReport::total_bytes);
  write("cuzk_gpu_memory_free_bytes", "What no program holds of it.", &DeviceReport::free_bytes);
}

void write_miners(std::ostream& out, const std::vector<MinerStatus>& miners) {
  if (miners.empty()) return;
  const auto write = [&](const char* name, const char* type, const char* help, auto value) {
    declare(out, name, type, help);
    for (const MinerStatus& miner : miners) {
      out << name << "{miner=" << std::quoted(miner.address) << "} " << miner.*value << '\n';
    }
  };
  write("cuzk_lotus_miner_up", "gauge", "1 while the miner answers.", &MinerStatus::answers);
  write("cuzk_lotus_calls_to_prove", "gauge", "Stored sealing calls that have no result yet.",
        &MinerStatus::calls_to_prove);
  write("cuzk_lotus_calls_to_return", "gauge", "Results that the miner has not taken yet.",
        &MinerStatus::calls_to_return);
  write("cuzk_lotus_skipped_sectors_total", "counter", "Sectors left out of a WindowPoSt.",
        &MinerStatus::skipped_sectors);
  write("cuzk_lotus_failed_posts_total", "counter", "PoSt calls that ended without a result.",
        &MinerStatus::failed_posts);
  declare(out, "cuzk_lotus_worker_joined", "gauge", "1 while the miner has this worker.");
  for (const MinerStatus& miner : miners) {
    for (const MinerStatus::Worker& worker : miner.workers) {
      out << "cuzk_lotus_worker_joined{miner=" << std::quoted(miner.address) << ",role=\""
          << worker.role << "\"} " << worker.has_joined << '\n';
    }
  }
}

void write_calls(std::ostream& out, const ActivityView& activity) {
  declare(out, "cuzk_calls_lost_total", "counter",
          "Calls that the daemon refused, or that their caller abandoned.");
  out << "cuzk_calls_lost_total{outcome=\"refused\"} " << activity.refused_calls << '\n';
  out << "cuzk_calls_lost_total{outcome=\"abandoned\"} " << activity.abandoned_calls << '\n';
  write_one(out, "cuzk_post_calls_lost_total", "counter",
            "Those of the refused or abandoned calls that asked for a PoSt.",
            activity.lost_post_calls);
}

void write_history(std::ostream& out, const HistoryStatus& history) {
  write_one(out, "cuzk_history_kept", "gauge", "1 while ended jobs are being stored.",
            !history.problem);
  write_one(out, "cuzk_history_jobs_lost_total", "counter",
            "Ended jobs that the history's disk did not take.", history.jobs_not_stored);
  declare(out, "cuzk_proof_slowdown_ratio", "gauge",
          "During a slowdown, the extra time of a circuit's proofs over their usual time.");
  for (const auto& [circuit, slowdown] : history.slowdowns) {
    out << "cuzk_proof_slowdown_ratio{circuit_id=\"" << name_of(circuit) << "\",stage=\""
        << slowdown.stage << "\"} " << slowdown.growth << '\n';
  }
}

void write_readings(std::ostream& out, const std::map<size_t, CardReading>& cards) {
  const auto write = [&](const char* name, const char* help, auto figure) {
    declare(out, name, "gauge", help);
    for (const auto& [device, card] : cards) {
      if (card.*figure) out << name << "{device=\"" << device << "\"} " << *(card.*figure) << '\n';
    }
  };
  write("cuzk_gpu_load_ratio", "The share of the time that a card is busy.", &CardReading::load);
  write("cuzk_gpu_memory_used_bytes", "What all programs hold of a card's memory.",
        &CardReading::memory_used_bytes);
  write("cuzk_gpu_temperature_celsius", "A card's temperature.", &CardReading::celsius);
  write("cuzk_gpu_power_watts", "The power that a card draws.", &CardReading::watts);
  write("cuzk_gpu_power_limit_watts", "The power that a card may draw.", &CardReading::watts_limit);
  write("cuzk_gpu_clock_hertz", "The clock of a card's cores.", &CardReading::clock_hertz);
  write("cuzk_gpu_other_programs", "Other programs that compute on a card.",
        &CardReading::other_programs);
  declare(out, "cuzk_gpu_throttled", "gauge", "1 while a card lowers its clock for this reason.");
  for (const auto& [device, card] : cards) {
    for (size_t i = 0; card.throttled && i < kThrottleReasons.size(); ++i) {
      out << "cuzk_gpu_throttled{device=\"" << device << "\",reason=\"" << kThrottleReasons[i]
          << "\"} " << (*card.throttled)[i] << '\n';
    }
  }
}

void write_daemon(std::ostream& out, const Snapshot& now) {
  declare(out, "cuzk_build_info", "gauge", "Always 1. Its labels say what this build is made of.");
  out << "cuzk_build_info{";
  const char* separator = "";
  for (const auto& [name, value] : now.build) {
    out << std::exchange(separator, ",") << name << '=' << std::quoted(printable(value));
  }
  out << "} 1\n";
  write_one(out, "cuzk_reload_failed", "gauge", "1 while the latest reload has changed nothing.",
            now.reload.failure.has_value());
  write_one(out, "cuzk_changes_awaiting_restart", "gauge",
            "Changed settings that the latest reload could not apply.",
            now.reload.awaiting_restart.size());
}

}  // namespace

void Metrics::Histogram::add(Milliseconds time) {
  const double value = time.count() / 1000;
  for (size_t i = 0; i < kBounds.size(); ++i) at_most[i] += value <= kBounds[i] ? 1 : 0;
  ++count;
  seconds += value;
}

void Metrics::Histogram::write(std::ostream& out, std::string_view name,
                               const std::string& labels) const {
  for (size_t i = 0; i < kBounds.size(); ++i) {
    out << name << "_bucket{" << labels << ",le=\"" << kBounds[i] << "\"} " << at_most[i] << '\n';
  }
  out << name << "_bucket{" << labels << ",le=\"+Inf\"} " << count << '\n';
  out << name << "_sum{" << labels << "} " << seconds << '\n';
  out << name << "_count{" << labels << "} " << count << '\n';
}

void Metrics::record(const Event& event) {
  const std::lock_guard lock(mutex_);
  const auto* accepted = std::get_if<JobAccepted>(&event);
  if (accepted != nullptr && accepted->origin.is_repeat) unfinished_repeats_.insert(accepted->id);
  const auto* redone = std::get_if<PartitionRedone>(&event);
  if (redone != nullptr && !unfinished_repeats_.contains(redone->id)) ++redone_;
  if (std::holds_alternative<DeviceLost>(event)) ++devices_lost_;
  if (const auto* key = std::get_if<Preloaded>(&event)) preload_failed_[key->circuit] = false;
  if (const auto* key = std::get_if<PreloadFailed>(&event)) preload_failed_[key->circuit] = true;
  const auto* finished = std::get_if<JobFinished>(&event);
  if (finished == nullptr) return;
  const JobResult& result = finished->result;
  if (unfinished_repeats_.erase(result.id) > 0) {
    ++repeats_;
    return;
  }
  OfKind& kind = kinds_[result.kind];
  if (result.error) {
    if (!result.faulty_sectors.empty()) ++with_faulty_sectors_;
    return;
  }
  kind.total.add(result.times.total);
  for (size_t i = 0; i < kJobStageNames.size(); ++i) {
    kind.stages[kJobStageNames[i]].add(result.times.by_stage[i]);
  }
  for (size_t i = 0; i < kStageNames.size(); ++i) {
    kind.stages[kStageNames[i]].add(result.times.backend.by_stage[i]);
  }
}

std::string Metrics::text(const Snapshot& now) {
  const EngineStatus& status = now.engine;
  const auto busy =
      std::ranges::count_if(status.devices, [](auto& device) { return device.job.has_value(); });
  std::ostringstream out;
  out << std::setprecision(12);
  write_one(out, "cuzk_proofs_completed_total", "counter", "Proofs made and verified.",
            status.jobs.completed());
  write_one(out, "cuzk_proofs_failed_total", "counter", "Jobs that failed.", status.jobs.failed());
  write_one(out, "cuzk_uptime_seconds", "gauge", "Time since the start.",
            status.uptime.count() / 1000);
  write_one(out, "cuzk_queue_depth", "gauge", "Jobs of which no step is running.",
            now.waiting_jobs());
  write_one(out, "cuzk_running_jobs", "gauge", "Devices that are running a task.", busy);
  write_one(out, "cuzk_gpu_workers", "gauge", "Devices in service.", status.devices.size());
  write_one(out, "cuzk_log_lines_dropped_total", "counter",
            "Log and timing lines that could not be written.", dropped_lines());
  write_one(out, "cuzk_host_memory_used_bytes", "gauge", "Of the host budget.", status.host_bytes);
  write_one(out, "cuzk_host_memory_budget_bytes", "gauge", "The host budget.", status.host_limit);
  declare(out, "cuzk_key_resident_bytes", "gauge", "A loaded key's bytes on all devices.");
  for (const KeyStatus& key : status.keys) {
    out << "cuzk_key_resident_bytes{circuit_id=\"" << name_of(key.circuit) << "\"} "
        << key.residence.bytes << '\n';
  }
  write_one(out, "cuzk_calls_waiting_for_memory", "gauge",
            "Calls whose request is not read yet, for lack of host memory.",
            status.calls_waiting_for_admission);
  write_one(out, "cuzk_events_dropped_total", "counter",
            "Events that the log, the histograms and the page have missed.", status.events_dropped);
  write_daemon(out, now);
  write_health(out, now);
  write_cards(out, status.devices);
  write_readings(out, now.cards);
  write_miners(out, now.miners);
  write_calls(out, now.activity);
  write_history(out, now.history);
  const std::lock_guard lock(mutex_);
  write_one(out, "cuzk_faulty_sector_errors_total", "counter",
            "PoSts that failed because of faulty sectors.", with_faulty_sectors_);
  write_one(out, "cuzk_partitions_redone_total", "counter",
            "Partitions whose first proof did not verify.", redone_);
  write_one(out, "cuzk_repeats_total", "counter",
            "Ended repeats, which no other metric of jobs counts.", repeats_);
  write_one(out, "cuzk_devices_lost_total", "counter", "Devices that left service.", devices_lost_);
  declare(out, "cuzk_key_preload_failed", "gauge", "1 while a key cannot be preloaded.");
  for (const auto& [id, has_failed] : preload_failed_) {
    out << "cuzk_key_preload_failed{circuit_id=\"" << name_of(id) << "\"} " << has_failed << '\n';
  }
  write_kinds(out, status.jobs);
  return out.str();
}

void Metrics::write_kinds(std::ostream& out, const JobCounts& jobs) const {
  using Finished = JobCounts::Finished;
  const auto write_counts = [&](const char* name, const char* type, const char* help,
                                uint64_t Finished::*which) {
    declare(out, name, type, help);
    for (const ProofKind kind : kProofKinds) {
      out << name << '{' << label_of(kind) << "} "
          << (jobs.finished.contains(kind) ? jobs.finished.at(kind).*which : 0) << '\n';
    }
  };
  // These two count, but their established names lack the suffix that a counter must have.
  write_counts("cuzk_proofs_completed", "untyped", "Proofs made and verified, by kind.",
               &Finished::completed);
  write_counts("cuzk_proofs_failed", "untyped", "Jobs that failed, by kind.", &Finished::failed);
  write_counts("cuzk_proofs_cancelled_total", "counter",
               "Jobs that were cancelled, or whose caller left.", &Finished::cancelled);
  declare(out, "cuzk_jobs_unfinished", "gauge", "Jobs that wait or have started, by kind.");
  for (const ProofKind kind : kProofKinds) {
    const auto found = jobs.unfinished.find(kind);
    out << "cuzk_jobs_unfinished{" << label_of(kind) << "} "
        << (found == jobs.unfinished.end() ? 0 : found->second.waiting + found->second.started)
        << '\n';
  }
  declare(out, "cuzk_proof_duration_seconds", "histogram", "From a request to its verified proof.");
  for (const auto& [kind, figures] : kinds_) {
    figures.total.write(out, "cuzk_proof_duration_seconds", label_of(kind));
  }
  declare(out, "cuzk_stage_duration_seconds", "histogram", "A completed proof's time in a stage.");
  for (const auto& [kind, figures] : kinds_) {
    for (const auto& [stage, times] : figures.stages) {
      times.write(out, "cuzk_stage_duration_seconds",
                  concat(label_of(kind), ",stage=\"", stage, '"'));
    }
  }
}

}  // namespace cuzk
