#include "cuzk-bench/proving.h"

#include <unistd.h>

#include <algorithm>
#include <iostream>
#include <utility>

#include "base/error.h"
#include "base/file.h"
#include "base/output_file.h"
#include "base/thread_pool.h"
#include "cuzk-bench/trace.h"

namespace cuzk {
namespace {

// Polls the daemon for the oldest job with the request id `name`, and prints its progress on
// standard error whenever it changes.
void show_progress(const Client& client, const std::string& name, const std::stop_token& stop) try {
  const Stopwatch stopwatch;
  std::string shown;
  while (sleep_for(std::chrono::milliseconds(500), stop)) {
    const v1::GetStatusResponse status = client.status();
    const auto job =
        std::find_if(status.jobs().begin(), status.jobs().end(),
                     [&](const v1::JobProgress& one) { return one.request_id() == name; });
    if (job == status.jobs().end()) continue;
    const std::string text =
        job->started() ? concat(job->partitions_done(), " of ", job->partitions(), " partitions")
                       : "waiting for its key or its turn";
    if (std::exchange(shown, text) != text)
      std::cerr << concat("[", whole_ms(stopwatch.elapsed()) / 1000, " s] ", text, '\n');
  }
} catch (const Error&) {  // The call that waits for the proof will report the same error.
}

// Turns a refused call into a failed answer, so that a long run still reports its other results.
v1::AwaitProofResponse answer_or_failure(const Client& client, v1::SubmitProofRequest request) try {
  return client.prove(std::move(request));
} catch (const Error& error) {
  v1::AwaitProofResponse failure;
  failure.set_status(v1::AwaitProofResponse::FAILED);
  failure.set_error_message(error.what());
  return failure;
}

void report(const Client& client, const ProvingFlags& flags,
            std::span<const TimedAnswer> completed) {
  if (!flags.proof_path.empty()) write_file(flags.proof_path, completed.back().answer.proof());
  if (!flags.trace_path.empty()) write_file(flags.trace_path, trace_json(completed));
  const Record record =
      Record::of(completed, flags.concurrency,
                 flags.record_path.empty() ? v1::GetStatusResponse() : client.status());
  record.print_table(std::cout);
  if (!flags.record_path.empty()) write_file(flags.record_path, record.json());
}

}  // namespace

void check_load(size_t count, size_t concurrency) {
  constexpr size_t kMostAtOnce = 1024;
  require(count > 0, ErrorCode::kInvalidInput, "--count must be at least 1");
  require(concurrency > 0 && concurrency <= kMostAtOnce, ErrorCode::kInvalidInput,
          "--concurrency must be from 1 to ", kMostAtOnce);
}

void prove_and_report(const Client& client, const ProvingFlags& flags) {
  check_load(flags.count, flags.concurrency);
  refuse_to_overwrite(
      {flags.proof_path, flags.record_path, flags.trace_path},
      {flags.request.request_file, flags.request.c1_file, flags.request.vanilla_file});
  for (const std::filesystem::path path : {flags.proof_path, flags.record_path, flags.trace_path}) {
    const std::filesystem::path place = exists(path) ? path : "." / path.parent_path() / ".";
    require(path.empty() || (access(place.c_str(), W_OK) == 0 && !is_directory(path)),
            ErrorCode::kIo, "cannot write ", path.string());
  }
  const v1::SubmitProofRequest request = build_request(flags.request);
  std::mutex mutex;
  std::vector<TimedAnswer> completed;
  size_t answered = 0;
  std::jthread progress(
      [&](const std::stop_token& stop) { show_progress(client, request.request_id(), stop); });
  const Stopwatch whole;
  ThreadPool(flags.concurrency).for_each(flags.count, [&](size_t /*i*/) {
    v1::SubmitProofRequest copy = request;
    const Stopwatch stopwatch;
    const TimedAnswer timed{answer_or_failure(client, std::move(copy)), stopwatch.elapsed()};
    const v1::AwaitProofResponse& answer = timed.answer;
    const bool is_proof = answer.status() == v1::AwaitProofResponse::COMPLETED;
    const std::lock_guard lock(mutex);
    if (is_proof) completed.push_back(timed);
    std::cout << ++answered << '/' << flags.count << ' '
              << v1::AwaitProofResponse::Status_Name(answer.status()) << ": "
              << (is_proof ? concat(answer.proof().size(), " bytes in ", whole_ms(timed.at_client),
                                    " ms")
                           : answer.error_message())
              << std::endl;
    // The error already gives the cause of the first faulty sector.
    for (int i = 1; i < answer.faulty_sectors_size(); ++i) {
      const v1::FaultySector& sector = answer.faulty_sectors(i);
      std::cout << "  in sector " << sector.sector_number() << ", " << sector.cause() << '\n';
    }
  });
  const Milliseconds interval = whole.elapsed() / flags.count;
  progress = {};
  if (!completed.empty()) report(client, flags, completed);
  require(completed.size() == flags.count, ErrorCode::kInvalidInput, flags.count - completed.size(),
          " of ", flags.count, " proofs failed");
  if (flags.count > 1) std::cout << "A proof every " << whole_ms(interval) << " ms.\n";
}

}  // namespace cuzk
