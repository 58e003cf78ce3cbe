#include "cuzk-bench/commands.h"

#include <cmath>
#include <iomanip>
#include <iostream>

#include "api/client.h"
#include "base/error.h"
#include "base/file.h"
#include "base/timer.h"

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

void preload_key(const std::string& address, const std::string& circuit_id) {
  const v1::PreloadSrsResponse answer = Client(Address::parse(address)).preload(circuit_id);
  if (answer.already_loaded()) {
    std::cout << circuit_id << " was already loaded\n";
  } else {
    std::cout << circuit_id << " loaded in " << answer.load_time_ms() << " ms\n";
  }
}

}  // namespace cuzk
