#include "cuzk-bench/commands.h"

#include <algorithm>
#include <cmath>
#include <iomanip>
#include <iostream>

#include "api/client.h"
#include "base/error.h"
#include "base/file.h"
#include "base/timer.h"
#include "filecoin/quote.h"

namespace cuzk {
namespace {

void print_time(const char* stage, uint64_t milliseconds) {
  std::cout << concat("  ", std::left, std::setw(10), stage, std::right, std::setw(8), milliseconds,
                      " ms\n");
}

}  // namespace

void write_sample(CircuitId id, const SampleOptions& options, const std::string& path) {
  ThreadPool pool;
  v1::SubmitProofRequest message = to_message(make_sample(id, options, pool));
  message.set_request_id(concat("sample-", name_of(id), "-", options.seed));
  const std::string bytes = message.SerializeAsString();
  write_file(path, bytes);
  std::cout << "Wrote a " << name_of(id) << " request of " << format_bytes(bytes.size()) << " to "
            << path << ".\n";
}

void prove_single(const std::string& address, const RequestFlags& flags,
                  const std::string& proof_path) {
  const Client client(Address::parse(address));
  v1::SubmitProofRequest request = build_request(flags);
  const Stopwatch stopwatch;
  const v1::AwaitProofResponse answer = client.prove(std::move(request));
  const Milliseconds at_client = stopwatch.elapsed();
  require(answer.status() == v1::AwaitProofResponse::COMPLETED, ErrorCode::kInvalidInput,
          v1::AwaitProofResponse::Status_Name(answer.status()), ": ", answer.error_message());

  std::cout << "COMPLETED: a proof of " << answer.proof().size() << " bytes\n";
  print_time("queue", answer.queue_wait_ms());
  print_time("key", answer.srs_load_ms());
  print_time("witness", answer.synthesis_ms());
  print_time("device", answer.gpu_compute_ms());
  print_time("daemon", answer.total_ms());
  print_time("client", std::llround(at_client.count()));
  if (!proof_path.empty()) write_file(proof_path, answer.proof());
}

void prove_batch(const std::string& address, const RequestFlags& flags, size_t count,
                 size_t concurrency) {
  constexpr size_t kMostAtOnce = 1024;
  require(count > 0, ErrorCode::kInvalidInput, "--count must be at least 1");
  require(concurrency > 0 && concurrency <= kMostAtOnce, ErrorCode::kInvalidInput,
          "--concurrency must be from 1 to ", kMostAtOnce);
  const Client client(Address::parse(address));
  const v1::SubmitProofRequest request = build_request(flags);
  std::mutex mutex;
  std::vector<Milliseconds> times;
  size_t answered = 0;
  const Stopwatch whole;
  ThreadPool(concurrency).for_each(count, [&](size_t /*i*/) {
    const Stopwatch stopwatch;
    const v1::AwaitProofResponse answer = client.prove(request);
    const Milliseconds time = stopwatch.elapsed();
    const std::lock_guard lock(mutex);
    if (answer.status() == v1::AwaitProofResponse::COMPLETED) times.push_back(time);
    std::cout << ++answered << '/' << count << ' '
              << v1::AwaitProofResponse::Status_Name(answer.status()) << " in "
              << std::llround(time.count()) << " ms" << (answer.error_message().empty() ? "" : ": ")
              << answer.error_message() << std::endl;
  });
  require(times.size() == count, ErrorCode::kInvalidInput, count - times.size(), " of ", count,
          " proofs failed");
  std::ranges::sort(times);
  print_time("fastest", std::llround(times.front().count()));
  print_time("median", std::llround(times[count / 2].count()));
  print_time("slowest", std::llround(times.back().count()));
  print_time("interval", std::llround(whole.elapsed().count() / static_cast<double>(count)));
}

void print_status(const std::string& address) {
  const v1::GetStatusResponse status = Client(Address::parse(address)).status();
  std::cout << "up for " << status.uptime_seconds() << " s: " << status.total_proofs_completed()
            << " completed, " << status.total_proofs_failed() << " failed\n";
  for (const v1::GPUStatus& gpu : status.gpus()) {
    std::cout << "device " << gpu.ordinal() << ": " << gpu.name();
    if (gpu.vram_total_bytes() != 0) {
      std::cout << ", " << format_bytes(gpu.vram_free_bytes()) << " free of "
                << format_bytes(gpu.vram_total_bytes());
    }
    std::cout << ", "
              << (gpu.current_proof_kind().empty()
                      ? "idle"
                      : gpu.current_proof_kind() + " " + quote(gpu.current_job_id()))
              << '\n';
  }
  for (const v1::SRSStatus& key : status.loaded_srs()) {
    std::cout << "key " << key.circuit_id() << ": " << format_bytes(key.size_bytes()) << ", "
              << v1::SRSStatus::Tier_Name(key.tier()) << ", held by " << key.ref_count()
              << " jobs\n";
  }
  for (const v1::QueueStatus& queue : status.queues()) {
    std::cout << "queue " << queue.proof_kind() << ": " << queue.pending() << " waiting, "
              << queue.in_progress() << " in progress\n";
  }
}

void print_metrics(const std::string& address) {
  std::cout << Client(Address::parse(address)).metrics();
}

void preload_key(const std::string& address, const std::string& circuit_id) {
  const v1::PreloadSrsResponse answer = Client(Address::parse(address)).preload(circuit_id);
  if (answer.already_loaded()) {
    std::cout << circuit_id << " was already loaded\n";
  } else {
    std::cout << circuit_id << " loaded in " << answer.load_time_ms() << " ms\n";
  }
}

}  // namespace cuzk
