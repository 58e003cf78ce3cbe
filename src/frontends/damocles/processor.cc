#include "frontends/damocles/processor.h"

#include <ostream>

#include "base/log.h"
#include "base/quote.h"
#include "filecoin/faulty_sectors.h"
#include "frontends/damocles/line_reader.h"
#include "frontends/damocles/tasks.h"

namespace cuzk::damocles {
namespace {

using namespace std::chrono_literals;

// An error pauses a sealing thread of damocles until its operator resumes it, so sealing waits for
// ever. A WinningPoSt is worthless after its epoch, and a WindowPoSt after its deadline.
std::optional<Milliseconds> usual_patience(ProofKind kind) {
  if (kind == ProofKind::kWinning) return 30s;
  if (kind == ProofKind::kWindow) return 30min;
  return std::nullopt;
}

class Processor {
 public:
  Processor(const ProcessorOptions& options, const ProveRequest& prove, int input,
            std::ostream& answers, std::ostream& log)
      : options_(options),
        patience_(options.patience ? options.patience : usual_patience(options.kind)),
        prove_(prove),
        lines_(input, options.longest_line),
        answers_(answers),
        log_(log) {}

  // Takes one task after another until the input ends. Several threads run this at once.
  void serve() {
    while (std::optional<LineReader::Line> line = next_line()) {
      if (line->text.find_first_not_of(" \t\r") == std::string::npos) continue;
      if (const std::optional<uint64_t> id = read_id(line->text)) {
        write_answer(answer(*id, std::move(*line)));
      } else {
        note("a line has no id, so it cannot be answered: ", quote(line->text));
      }
    }
  }

 private:
  std::optional<LineReader::Line> next_line() {
    const std::lock_guard lock(input_mutex_);
    std::optional<LineReader::Line> line = lines_.next();
    if (!line) input_ended_.request_stop();
    return line;
  }

  void write_answer(const std::string& answer) {
    const std::lock_guard lock(answers_mutex_);
    answers_ << answer << std::flush;
  }

  template <class... Parts>
  void note(const Parts&... parts) {
    const std::string text = printable(concat(parts...));
    const std::lock_guard lock(log_mutex_);
    log_ << concat("cuzk processor ", stage_name(options_.kind), ": ", text, '\n') << std::flush;
  }

  // It takes the line by value, so that the line is freed before the task waits for its proof.
  Task parse(LineReader::Line line) const {  // NOLINT(performance-unnecessary-value-param)
    require(!line.is_cut, ErrorCode::kInvalidInput, "the task's line is longer than ",
            format_bytes(options_.longest_line));
    return read_task(options_.kind, line.text);
  }

  std::string answer(uint64_t id, LineReader::Line line) try {
    const Stopwatch stopwatch;
    const Task task = parse(std::move(line));
    if (const auto* post = std::get_if<PostTask>(&task)) return answer_post(id, *post);
    const auto& request = std::get<Request>(task);
    // A SnapDeals task does not say which sector it is for.
    const std::string name =
        request.kind == ProofKind::kPorep
            ? concat("damocles-porep-", request.miner_id, '-', request.sector_number)
            : concat("damocles-snap-", to_hex(as_bytes(request.comm_r_new).first(8)));
    const std::string proof = prove_patiently(id, name, request);
    note("task ", id, " (", name, ") was proved in ", whole_ms(stopwatch.elapsed()), " ms");
    return proof_answer(id, options_.kind, proof);
  } catch (const std::exception& error) {
    note("task ", id, " failed: ", error.what());
    return error_answer(id, concat("cuzk: ", error.what()));
  }

  std::string answer_post(uint64_t id, const PostTask& task) {
    Stopwatch stopwatch;
    // Each task has its own pool, since one with a hung mount keeps its pool's threads waiting.
    ThreadPool pool;
    PostElements made =
        make_post_elements(task.type, task.randomness, task.sectors, options_.reading, pool);
    if (!made.faults.empty()) {
      if (options_.kind == ProofKind::kWinning) throw FaultySectors(made.faults);
      // damocles is told only the numbers, so the causes are found nowhere but here.
      for (const auto& [number, cause] : made.faults) {
        note("task ", id, ": sector ", number, " of miner ", task.miner_id, " is faulty: ", cause);
      }
      return faults_answer(id, made.faults);
    }
    note("task ", id, ": ", task.sectors.size(), " sectors of miner ", task.miner_id,
         " were read in ", whole_ms(stopwatch.lap()), " ms");
    const std::string proof = prove_partitions(id, task, std::move(made.elements));
    note("task ", id, " was proved in ", whole_ms(stopwatch.lap()), " ms more");
    return proof_answer(id, options_.kind, proof);
  }

  std::string prove_partitions(uint64_t id, const PostTask& task,
                               std::vector<std::string> elements) {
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
      proofs[k] = prove_patiently(id, name, request);
    });
    std::string joined;
    for (const std::string& proof : proofs) joined += proof;
    return joined;
  }

  std::string prove_patiently(uint64_t id, const std::string& name, const Request& request) {
    // Each attempt on a full daemon may send the whole request again.
    const Milliseconds longest_pause = options_.kind == ProofKind::kWinning ? 200ms : 2000ms;
    const Stopwatch stopwatch;
    std::string reason;
    for (Milliseconds pause = 25ms;; pause = std::min(2 * pause, longest_pause)) {
      try {
        return prove_(name, request);
      } catch (const Error& error) {
        if (error.code() != ErrorCode::kBusy) throw;
        if (reason != error.what()) note("task ", id, " waits for the daemon: ", error.what());
        reason = error.what();
      }
      require(!patience_ || stopwatch.elapsed() < *patience_, ErrorCode::kBusy, "gave up after ",
              whole_ms(stopwatch.elapsed()) / 1000, " s: ", reason);
      require(sleep_for(pause, input_ended_.get_token()), ErrorCode::kBusy,
              "gave up because the processor's input has ended: ", reason);
    }
  }

  const ProcessorOptions& options_;
  const std::optional<Milliseconds> patience_;
  const ProveRequest& prove_;
  std::mutex input_mutex_;
  LineReader lines_;
  std::stop_source input_ended_;
  std::mutex answers_mutex_;
  std::ostream& answers_;
  std::mutex log_mutex_;
  std::ostream& log_;
};

}  // namespace

void run_processor(const ProcessorOptions& options, const ProveRequest& prove, int input,
                   std::ostream& answers, std::ostream& log) {
  answers << stage_name(options.kind) << " processor ready\n" << std::flush;
  Processor processor(options, prove, input, answers, log);
  std::vector<std::jthread> threads(options.tasks_at_once);
  for (std::jthread& thread : threads) thread = std::jthread([&] { processor.serve(); });
}

}  // namespace cuzk::damocles
