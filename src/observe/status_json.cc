#include "observe/status_json.h"

#include <algorithm>

#include "base/json_writer.h"
#include "base/readable.h"
#include "engine/keys/key_label.h"

namespace cuzk {
namespace {

using View = ActivityView;

constexpr std::array kStateNames = {"pending", "synthesizing", "synth_done",
                                    "gpu",     "done",         "failed"};

std::optional<uint64_t> whole_or_null(std::optional<Milliseconds> time) {
  return time ? std::optional(whole_ms(*time)) : std::nullopt;
}

class StatusWriter {
 public:
  explicit StatusWriter(const Snapshot& now) : now_(now) {}

  // clang-format off
  std::string text() {
    const HistoryStatus& history = now_.history;
    const std::vector<CircuitId> circuits = now_.circuits_of_interest();
    const std::vector<Problem> problems = now_.problems();
    json_.object(
        "uptime_secs", view_.now.count() / 1000,
        "memory", [&] { memory(); },
        "synthesis", [&] { json_.object("max_concurrent", now_.threads,
                                        "active", partitions_in(View::State::kSynthesizing)); },
        "pipelines", json_.array(view_.jobs, [&](const auto& item) { job(item.second); }),
        "gpu_workers", json_.array(status_.devices, [&](const auto& item) { device(item); }),
        "allocations", [&] { allocations(); },
        "counters", [&] { counters(); },
        "buffers", [&] { buffers(); },
        "state", readable(now_.why_unready.value_or("ready")),
        "problems", json_.array(problems, [&](const Problem& item) {
          json_.object("message", readable(item.message), "link", item.link);
        }),
        "circuits", json_.array(circuits, [&](CircuitId id) { circuit(id); }),
        "build", json_.map(now_.build),
        "timeline", json_.array(view_.tasks, [&](const auto& item) { task(item); }),
        "miners", json_.array(now_.miners, [&](const auto& item) { miner(item); }),
        "proofs", json_.array(view_.proofs, [&](const auto& item) { proofs(item.first, item.second); }),
        "history_problem", history.problem ? std::optional(readable(*history.problem)) : std::nullopt,
        "slowdowns", json_.array(history.slowdowns, [&](const auto& item) { slowdown(item.first, item.second); }),
        "lost_calls", json_.array(view_.lost_calls, [&](const auto& item) { loss(item); }),
        "failures", json_.array(view_.failures, [&](const auto& item) { loss(item); }));
    return json_.text();
  }

 private:
  void memory() {
    json_.object(
        "total_bytes", status_.host_limit,
        "used_bytes", status_.host_bytes,
        "available_bytes", status_.host_limit - std::min(status_.host_limit, status_.host_bytes));
  }

  // Writes fields into the object that is open.
  void summary(const JobSummary& item) {
    const auto unless_zero = [](uint64_t number) { return number == 0 ? std::nullopt : std::optional(number); };
    json_.field("job_id", item.name);
    json_.field("proof_kind", item.kind ? std::optional(api_name_of(*item.kind)) : std::nullopt);
    json_.field("number", unless_zero(item.number));
    json_.field("id", unless_zero(item.id));
    json_.field("repeat", item.is_repeat);
    json_.field("miner", item.miner);
    json_.field("sector", item.sector);
    json_.field("faulty_count", item.faulty_count);
  }

  void job(const View::Job& item) {
    size_t index = 0;
    const auto partition = [&](const View::Partition& one) {
      json_.object("index", index++,
                   "state", kStateNames.at(static_cast<size_t>(one.state)),
                   "synth_ms", whole_or_null(one.witness_time),
                   "gpu_ms", whole_or_null(one.device_time));
    };
    json_.object(
        [&] { summary(item.summary); },
        "started_secs_ago", ago(item.start),
        "total_partitions", item.partitions.size(),
        "partitions_done", item.count(View::State::kDone),
        "partitions", json_.array(item.partitions, partition),
        "circuit_id", item.circuit ? std::optional(name_of(*item.circuit)) : std::nullopt,
        "state", item.end ? item.summary.outcome : item.is_running() ? "running" : "waiting",
        "waiting_for", now_.wait_of(item),
        "ended_secs_ago", ago(item.end));
  }

  void device(const EngineStatus::Device& item) {
    const auto now = std::ranges::find_if(view_.tasks, [&](const View::TaskSpan& one) {
      return one.device == item.index && !one.end;
    });
    const bool busy = now != view_.tasks.end();
    json_.object(
        "worker_id", item.index,
        "gpu_ordinal", item.report.ordinal,
        "state", busy ? "proving" : "idle",
        "current_job", busy ? std::optional(now->name) : std::nullopt,
        "current_partition", busy ? now->partition : std::nullopt,
        "busy_secs", busy ? std::optional(ago(now->start)) : std::nullopt,
        "name", item.name,
        "vram_total_bytes", item.report.total_bytes,
        "vram_free_bytes", item.report.free_bytes);
  }

  void allocations() {
    const auto key = [&](const KeyStatus& item) {
      json_.object("circuit_id", name_of(item.circuit),
                   "bytes", item.residence.bytes,
                   "last_used_secs_ago", item.idle.count() / 1000,
                   "evictable", item.users == 0 &&
                       class_of(item.circuit.kind).key != KeyStanding::kResident,
                   "tier", name_of(item.residence.tier),
                   "prepared", item.is_prepared,
                   "test_key", item.is_test_key);
    };
    json_.object("srs", json_.array(status_.keys, key),
                 "pce", json_.array(std::vector<KeyStatus>(), key));
  }

  void circuit(CircuitId id) {
    const CircuitHealth& health = status_.health.circuits.at(id);
    const auto queued = status_.jobs.queued.find(id);
    const bool has_queue = queued != status_.jobs.queued.end();
    json_.object("circuit_id", name_of(id),
                 "state", name_of(health.state),
                 "reason", readable(health.reason),
                 "provable", status_.health.can_prove(id),
                 "required", health.is_required,
                 "loaded", health.is_loaded,
                 "stalled", health.has_stalled,
                 "gone", now_.key_is_gone(id),
                 "queued_jobs", has_queue ? queued->second.jobs : 0,
                 "waiting_for", has_queue ? name_of(queued->second.first_waits_for) : "");
  }

  void counters() {
    const auto by_kind = [&](uint64_t JobCounts::Finished::*which) {
      return json_.map(status_.jobs.finished, [=, this](const auto& item) {
        json_.field(api_name_of(item.first), item.second.*which);
      });
    };
    json_.object("total_completed", status_.jobs.completed(),
                 "total_failed", status_.jobs.failed(),
                 "queue_depth", now_.waiting_jobs(),
                 "refused_calls", view_.refused_calls,
                 "abandoned_calls", view_.abandoned_calls,
                 "completed_by_kind", by_kind(&JobCounts::Finished::completed),
                 "failed_by_kind", by_kind(&JobCounts::Finished::failed));
  }

  void buffers() {
    const size_t made = partitions_in(View::State::kSynthesized);
    json_.object("synth_in_flight", partitions_in(View::State::kSynthesizing),
                 "provers_in_flight", made + partitions_in(View::State::kOnDevice),
                 "aux_in_flight", 0,
                 "shells_in_flight", 0,
                 "pending_handles", 0);
  }

  void task(const View::TaskSpan& item) {
    json_.object("worker_id", item.device,
                 "job_id", item.name,
                 "proof_kind", api_name_of(item.kind),
                 "partition", item.partition,
                 "started_secs_ago", ago(item.start),
                 "ended_secs_ago", ago(item.end));
  }

  void miner(const MinerStatus& item) {
    const auto worker = [&](const MinerStatus::Worker& one) {
      json_.object("role", one.role, "joined", one.has_joined, "problem", one.problem);
    };
    json_.object("address", item.address,
                 "actor", item.actor,
                 "answers", item.answers,
                 "problem", item.problem,
                 "workers", json_.array(item.workers, worker),
                 "calls_to_prove", item.calls_to_prove,
                 "calls_to_return", item.calls_to_return,
                 "skipped_sectors", item.skipped_sectors,
                 "failed_posts", item.failed_posts);
  }

  void loss(const View::Loss& item) {
    json_.object([&] { summary(item.summary); },
                 "method", item.summary.method,
                 "outcome", readable(item.summary.outcome),
                 "message", item.summary.message,
                 "secs_ago", ago(item.at));
  }

  void slowdown(CircuitId circuit, const Slowdown& item) {
    json_.object("circuit_id", name_of(circuit),
                 "growth", item.growth,
                 "stage", item.stage,
                 "changes", json_.array(item.changes, [&](const auto& one) { json_.value(readable(one)); }),
                 "message", readable(item.text()),
                 "secs_ago", unix_time() - item.since);
  }

  void proofs(CircuitId circuit, const View::Proofs& item) {
    const auto proof = [&](const View::Proof& one) {
      json_.object("job_id", one.name,
                   "number", one.job,
                   "id", one.id,
                   "index", one.index,
                   "total_ms", whole_ms(one.total),
                   "waited_ms", whole_ms(one.waited),
                   "secs_ago", ago(one.at));
    };
    const auto found = now_.history.trends.find(circuit);
    const Trend* trend = found == now_.history.trends.end() ? nullptr : &found->second;
    json_.object("circuit_id", name_of(circuit),
                 "proof_kind", api_name_of(circuit.kind),
                 "count", item.count,
                 "lately_ms", trend != nullptr ? std::optional(trend->lately_ms()) : std::nullopt,
                 "earlier_ms", trend != nullptr ? std::optional(trend->usual_ms) : std::nullopt,
                 "sample", json_.array(item.kept, proof));
  }
  // clang-format on

  double ago(Milliseconds time) const { return (view_.now - time).count() / 1000; }
  std::optional<double> ago(std::optional<Milliseconds> time) const {
    return time ? std::optional(ago(*time)) : std::nullopt;
  }

  size_t partitions_in(View::State state) const {
    size_t total = 0;
    for (const auto& [id, item] : view_.jobs) total += item.count(state);
    return total;
  }

  const Snapshot& now_;
  const EngineStatus& status_ = now_.engine;
  const View& view_ = now_.activity;
  JsonWriter json_{0};
};

}  // namespace

std::string status_json(const Snapshot& snapshot) { return StatusWriter(snapshot).text(); }

}  // namespace cuzk
