#include "frontends/damocles/processor.h"

#include "engine/jobs/job_class.h"
#include "filecoin/faulty_sectors.h"
#include "frontends/damocles/tasks.h"

namespace cuzk::damocles {
namespace {

using namespace std::chrono_literals;

// How long a task goes on after its first failure with this code. An error pauses a sealing thread
// of damocles until its operator resumes it, so sealing waits for ever. A PoSt that a device failed
// is tried again for as long as after the daemon's other trouble. For a daemon that does not take
// it, a PoSt waits until the chain can no longer use it, since an error makes the manager drop it.
Milliseconds patience(ProofKind kind, ErrorCode trouble) {
  if (!class_of(kind).has_deadline) return Milliseconds::max();
  if (trouble == ErrorCode::kDevice) return class_of(kind).retries_for;
  return kind == ProofKind::kWinning ? 30s : 30min;
}

// A task of several partitions has twice the time of one, and so still ends within its deadline.
ReadLimits read_limits_of(const PostTask& task, Milliseconds read_timeout) {
  ReadLimits limits{.per_sector = read_timeout, .asks_again = true};
  if (task.type.circuit.kind == ProofKind::kWinning) return within_an_epoch(limits);
  if (task.sectors.size() > shape_of(task.type.circuit).slots) limits.in_all *= 2;
  return limits;
}

class TaskRun {
 public:
  TaskRun(const ProcessorOptions& options, const PrepareCall& prepare, const Streams& streams,
          uint64_t id, std::stop_token input_ended)
      : options_(options),
        prepare_(prepare),
        streams_(streams),
        id_(id),
        input_ended_(std::move(input_ended)) {}

  std::string output_of(std::string line) const {
    const Stopwatch stopwatch;
    Task task = read_task(options_.kind, std::move(line));
    if (const auto* post = std::get_if<PostTask>(&task)) return output_of_post(*post);
    auto& request = std::get<Request>(task);
    // A SnapDeals task does not say which sector it is for.
    const std::string name =
        request.kind == ProofKind::kPorep
            ? concat("damocles-porep-", request.miner_id, '-', request.sector_number)
            : concat("damocles-snap-", to_hex(as_bytes(request.comm_r_new).first(8)));
    const std::string proof = prove_patiently(name, std::move(request));
    say(" (", name, ") was proved in ", whole_ms(stopwatch.elapsed()), " ms");
    return proof_output(options_.kind, proof);
  }

 private:
  template <class... Parts>
  void say(const Parts&... parts) const {
    note(streams_, stage_name(options_.kind), concat("task ", id_, parts...));
  }

  std::string output_of_post(const PostTask& task) const {
    Stopwatch stopwatch;
    // Each task has its own pool, since one with a hung mount keeps its pool's threads waiting.
    ThreadPool pool;
    PostElements made = make_post_elements(task.type, task.randomness, task.sectors,
                                           read_limits_of(task, options_.read_timeout), pool);
    if (!made.faults.empty()) {
      if (options_.kind == ProofKind::kWinning) throw FaultySectors(made.faults);
      // damocles is told only the numbers, so the causes are found nowhere but here.
      for (const auto& [number, cause] : made.faults) {
        say(": sector ", number, " of miner ", task.miner_id, " is faulty: ", cause);
      }
      return faults_output(made.faults);
    }
    say(": ", task.sectors.size(), " sectors of miner ", task.miner_id, " were read in ",
        whole_ms(stopwatch.lap()), " ms");
    const std::string proof = prove_partitions(task, std::move(made.elements));
    say(" was proved in ", whole_ms(stopwatch.lap()), " ms more");
    return proof_output(options_.kind, proof);
  }

  std::string prove_partitions(const PostTask& task, std::vector<std::string> elements) const {
    constexpr size_t kPartitionsAtOnce = 8;
    const std::vector<Range> partitions =
        split({0, elements.size()}, shape_of(task.type.circuit).slots);
    std::vector<std::string> proofs(partitions.size());
    ThreadPool(std::min(proofs.size(), kPartitionsAtOnce)).for_each(proofs.size(), [&](size_t k) {
      Request request{.kind = options_.kind,
                      .sector_size = bytes_of(task.type.circuit.size),
                      .registered_proof = task.type.number,
                      .miner_id = task.miner_id,
                      .randomness = std::string(as_text(task.randomness)),
                      .partition_index = static_cast<uint32_t>(k)};
      for (size_t i = partitions[k].begin; i < partitions[k].end; ++i) {
        request.vanilla_proofs.push_back(std::move(elements[i]));
      }
      const std::string name = concat("damocles-", name_of(options_.kind), '-', task.miner_id, '-',
                                      task.sectors[partitions[k].begin].number, '-',
                                      to_hex(std::span(task.randomness).first(8)));
      proofs[k] = prove_patiently(name, std::move(request));
    });
    std::string joined;
    for (const std::string& proof : proofs) joined += proof;
    return joined;
  }

  // The CPU refuses a partition while too many are ahead of it, and those may be the task's own. So
  // a device's failure starts to count only once no other partition is on its first try.
  std::string prove_patiently(const std::string& name, Request request) const {
    const ProofCall call = prepare_(name, std::move(request));
    ++first_tries_;
    std::shared_ptr<void> first_try(nullptr, [this](void* /*nothing*/) { --first_tries_; });
    const Clock& clock = *options_.clock;
    // Each attempt on a full daemon may send the whole request again.
    const Milliseconds longest_pause = options_.kind == ProofKind::kWinning ? 200ms : 2000ms;
    std::map<ErrorCode, Milliseconds> first_failures;
    std::string reason;
    for (Milliseconds pause = 25ms;; pause = std::min(2 * pause, longest_pause)) {
      try {
        return call();
      } catch (const Error& error) {
        const ErrorCode trouble = error.code();
        if (trouble != ErrorCode::kBusy && trouble != ErrorCode::kDevice) throw;
        if (reason != error.what()) say(" waits for the daemon: ", error.what());
        reason = error.what();
        first_try.reset();
        if (first_tries_ > 0) first_failures.erase(ErrorCode::kDevice);
        const Milliseconds now = clock.now();
        const Milliseconds waited = now - first_failures.emplace(trouble, now).first->second;
        require(waited < patience(options_.kind, trouble), trouble, "gave up after ",
                whole_ms(waited) / 1000, " s: ", reason);
      }
      require(clock.sleep_until(clock.now() + pause, input_ended_), ErrorCode::kBusy,
              "gave up because the processor's input has ended: ", reason);
    }
  }

  const ProcessorOptions& options_;
  const PrepareCall& prepare_;
  const Streams& streams_;
  const uint64_t id_;
  const std::stop_token input_ended_;
  mutable std::atomic<size_t> first_tries_ = 0;
};

}  // namespace

void run_processor(const ProcessorOptions& options, const PrepareCall& prepare,
                   const Streams& streams) {
  const auto work = [&](uint64_t id, std::string line, const std::stop_token& input_ended) {
    return TaskRun(options, prepare, streams, id, input_ended).output_of(std::move(line));
  };
  serve_stage(stage_name(options.kind), options.limits, work, streams);
}

}  // namespace cuzk::damocles
